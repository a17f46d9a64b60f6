"""The `[review]` section of the settings."""

from pamas.agents.review.hierarchy_views import MODEL_AUDITORS
from pamas.agents.review.options import MethodOptions
from pamas.agents.topology import Topology
from pamas.errors import PamasError, suggestion


class Review(MethodOptions):
    """The methods' own options are declared beside them, since agents import no settings."""

    def check(self, topology: Topology) -> None:
        known = [*topology.auditors, *MODEL_AUDITORS]
        for name in self.auditors:
            if name not in known:
                raise PamasError(
                    f'setting "review.auditors" names unknown auditor "{name}".'
                    + suggestion(name, known)
                )
