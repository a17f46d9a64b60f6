"""Opens a review method on the configured endpoints."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from pamas.errors import PamasError, needing_extra
from pamas.review.evidence.records import Hindsight
from pamas.review.methods.chat import Chat
from pamas.review.methods.debate import LEANINGS, Debate
from pamas.review.methods.hierarchy import ModelHierarchy
from pamas.review.methods.panel.rounds import ROLES
from pamas.review.methods.records import Method, Task
from pamas.review.student import Student, StudentMethod
from pamas.settings.review import Endpoint, MethodName, MethodOptions, Role
from pamas.settings.sections import ImageOptions

_ROLES: dict[MethodName, tuple[Role, ...]] = {
    "hierarchy": ("decision_maker", "auditors"),
    "debate": ("leader", *LEANINGS),
    "evidence": tuple(ROLES),
    "student": (),
}
_NO_IMAGES = ImageOptions()


@asynccontextmanager
async def open_method(
    options: MethodOptions,
    name: MethodName | None = None,
    task: Task = "disinformation",
    images: ImageOptions = _NO_IMAGES,
    hindsight: Hindsight = "all",
) -> AsyncIterator[Method]:
    """Sends nothing yet. Raises `PamasError` unless every agent has a url and a model."""
    name = name or options.method
    models = "+".join(each.model or "" for each in endpoints_of(options, name).values())
    if name in ("evidence", "student") and task != "disinformation":
        raise PamasError(f"review by {name} judges disinformation only.")
    if name == "evidence":
        with needing_extra("evidence"):
            from pamas.review.methods.evidence import open_evidence
        async with open_evidence(options, models, images, hindsight) as method:
            yield method
    elif name == "student":
        if options.student_dir is None:
            raise PamasError(
                'review by a student needs "review.student_dir", from `pamas distill`.'
            )
        yield StudentMethod(Student.load(options.student_dir, "post"))
    else:
        kind = Debate if name == "debate" else ModelHierarchy
        async with aclosing(Chat(options)) as chat:
            yield kind(f"{name}/{task}/{models}", chat, task)


def endpoints_of(options: MethodOptions, name: MethodName) -> dict[str, Endpoint]:
    if name == "evidence" and not options.has_endpoint:
        return {}
    endpoints: dict[str, Endpoint] = {role: options.endpoint(role) for role in _ROLES[name]}
    if name == "evidence" and "vision" in options.agents:
        endpoints["vision"] = options.endpoint("vision")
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
