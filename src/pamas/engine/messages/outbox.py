"""Where a stage puts what it sends."""

from collections import Counter
from dataclasses import dataclass, field

from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.messages.commands import Command, Explain, ListCampaigns, Reply
from pamas.engine.messages.feed import Visit
from pamas.engine.messages.stages import TRAINER_KEY, Feedback, ForReviewer, Message, Stage
from pamas.records import Campaign, Verdict
from pamas.state.store import Changes


@dataclass
class Outbox:
    """All that a batch produces, apart from its state changes."""

    # Messages with the same key go to the same partition, in order.
    hops: dict[Stage, list[tuple[str | None, Message]]] = field(
        default_factory=lambda: {stage: [] for stage in Stage}
    )
    # These flow against the feed, so the driver chooses when: see `send_label_counts`.
    lessons: list[tuple[Stage, str | None, Feedback]] = field(default_factory=list)
    # Each with the arrival time of the event that caused it.
    verdicts: list[tuple[float, Verdict]] = field(default_factory=list)
    # Keyed as hops are. Requests go by their digest, so that identical posts meet.
    for_reviewers: list[tuple[str | None, ForReviewer]] = field(default_factory=list)
    campaigns: list[Campaign] = field(default_factory=list)
    # Only the driver on Kafka passes these on: a file's images are hashed as it is read.
    image_requests: list[Visit] = field(default_factory=list)
    erased_posts: list[str] = field(default_factory=list)
    model_entries: Changes = field(default_factory=dict)
    replies: dict[str, Reply] = field(default_factory=dict)
    # Events by (what, outcome), such as ("post", "duplicate").
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def send_label_counts(self) -> None:
        for stage, key, lesson in self.lessons:
            self.hops[stage].append((key, lesson))
        self.lessons = []

    def send_command(self, command: Command) -> None:
        if isinstance(command, Explain):
            self.hops[Stage.DECIDE].append((command.post_id, command))
        elif isinstance(command, ListCampaigns):
            self.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, command))
        else:
            self.hops[Stage.TRAINER].append((TRAINER_KEY, command))
