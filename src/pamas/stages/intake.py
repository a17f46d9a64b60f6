"""Stamps an outside event with its arrival time and sends it to the partition of its post."""

from msgspec.structs import replace

from pamas.records import Event, Label
from pamas.stages.messages import Arrival, Labelled, Outbox, Stop
from pamas.state.windows import DAY

# Wide enough for local times that were written without their zone.
CLOCK_SKEW = DAY


def admit(event: Event, at: float, present: float, out: Outbox) -> None:
    """A post dated later than `present` counts as undated, so it never sits in a window."""
    if isinstance(event, Label):
        out.hops[Stop.DECIDE].append((event.post_id, Labelled(at, event)))
        return
    if event.created_at is not None and event.created_at > present + CLOCK_SKEW:
        event = replace(event, created_at=None)
        out.counts["post", "future_dated"] += 1
    out.hops[Stop.DEDUPE].append((event.id, Arrival(at, event)))
