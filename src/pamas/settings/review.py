"""The `[review]` section of the settings."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from pamas.agents.topology import Topology
from pamas.errors import PamasError, suggestion
from pamas.review.methods.hierarchy_views import MODEL_AUDITORS
from pamas.review.methods.options import MethodOptions

_Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Review(MethodOptions):
    """The methods' own options are declared beside them, since agents import no settings."""

    # How far from the cut, in log-odds, a post counts as uncertain.
    margin: _Amount = 1
    budget_tokens: NonNegativeInt = 1_000_000
    budget_requests: NonNegativeInt = 1000
    budget_hours: _Amount = 1
    queue_posts: PositiveInt = 10_000
    queue_hours: _Amount = 6
    cache_hours: _Amount = 24
    concurrency: Annotated[int, Field(ge=1, le=64)] = 4

    def check(self, topology: Topology) -> None:
        known = [*topology.auditors, *MODEL_AUDITORS]
        for name in self.auditors:
            if name not in known:
                raise PamasError(
                    f'setting "review.auditors" names unknown auditor "{name}".'
                    + suggestion(name, known)
                )
