"""Opens a review method on the configured endpoints."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from pamas.agents.review.chat import Chat
from pamas.agents.review.debate import LEANINGS, Debate
from pamas.agents.review.hierarchy import ModelHierarchy
from pamas.agents.review.options import Endpoint, MethodOptions, Role
from pamas.agents.review.records import Method, MethodName, Task
from pamas.errors import PamasError

_ROLES: dict[MethodName, tuple[Role, ...]] = {
    "hierarchy": ("decision_maker", "auditors"),
    "debate": ("leader", *LEANINGS),
}


@asynccontextmanager
async def open_method(
    options: MethodOptions, name: MethodName | None = None, task: Task = "disinformation"
) -> AsyncIterator[Method]:
    """Sends nothing yet. Raises `PamasError` unless every agent has a url and a model."""
    name = name or options.method
    models = "+".join(each.model or "" for each in endpoints_of(options, name).values())
    kind = Debate if name == "debate" else ModelHierarchy
    async with aclosing(Chat(options)) as chat:
        yield kind(f"{name}/{task}/{models}", chat, task)


def endpoints_of(options: MethodOptions, name: MethodName) -> dict[str, Endpoint]:
    endpoints: dict[str, Endpoint] = {role: options.endpoint(role) for role in _ROLES[name]}
    if name == "hierarchy":
        for auditor in sorted(options.auditors):
            endpoints[f"auditor:{auditor}"] = options.auditor_endpoint(auditor)
    for role, endpoint in endpoints.items():
        for field in ("url", "model"):
            if not getattr(endpoint, field):
                raise PamasError(
                    f'review by {name} needs the setting "review.{field}" '
                    f'(PAMAS_REVIEW__{field.upper()}), or "review.agents.{role}.{field}".'
                )
    return endpoints
