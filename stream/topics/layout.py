"""The names of a deployment's own topics and groups, and the limits that they have."""

from dataclasses import dataclass

from pamas.settings import Settings
from pamas.state.windows import DAY

# Room for the largest post with its context, and for a dead letter that was too large to be one.
MAX_MESSAGE_BYTES = 8_000_000
# A disk that has missed this much of its changelog may have missed deletions too.
TOMBSTONE_SECONDS = DAY


@dataclass(frozen=True)
class Internal:
    """The topics that belong to one deployment, whose state is split into `partitions`."""

    name: str
    partitions: int

    @property
    def hops(self) -> str:
        return f"{self.name}-hops-{self.partitions}"

    @property
    def state(self) -> str:
        return f"{self.name}-state-{self.partitions}"

    @property
    def model(self) -> str:
        return f"{self.name}-model"

    @property
    def writers(self) -> str:
        return f"{self.name}-writers"

    @property
    def replies(self) -> str:
        return f"{self.name}-replies"

    @property
    def review_requests(self) -> str:
        return f"{self.name}-review-requests"

    @property
    def review_state(self) -> str:
        return f"{self.name}-review-state"

    @property
    def review_experience(self) -> str:
        return f"{self.name}-review-experience"

    @property
    def image_requests(self) -> str:
        return f"{self.name}-image-requests"


def reviewers_group(settings: Settings) -> str:
    return f"{settings.name}-reviewers"


def image_services_group(settings: Settings) -> str:
    return f"{settings.name}-images"


def workers_group(settings: Settings) -> str:
    return f"{settings.name}-workers"
