"""Stamps an outside event with its arrival time and sends it to the partition of its post."""

from math import nan

from msgspec.structs import replace

from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.messages import (
    EVERYWHERE,
    TRAINER_KEY,
    AliasUpdate,
    CampaignLabelled,
    Deleted,
    Erased,
    Labelled,
    NewPost,
    Outbox,
    Stage,
)
from pamas.records import DAY, CampaignLabel, Delete, Edit, Erase, Event, Label, Post

# Wide enough for local times that were written without their zone.
CLOCK_SKEW = DAY


def admit(event: Event, at: float, sent: float, present: float, out: Outbox) -> None:
    """`sent` is when the feed took the event. A post dated after `present` counts as undated."""
    match event:
        case Post():
            _admit_post(event, None, at, sent, present, out)
        case Label():
            out.hops[Stage.DECIDE].append((event.post_id, Labelled(at, event, sent)))
        case CampaignLabel():
            out.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, CampaignLabelled(at, event)))
        case Edit():
            # Compared with NaN no edit is older, so a wild date cannot shut out those that follow.
            edited_at = event.edited_at if event.edited_at <= present + CLOCK_SKEW else nan
            _admit_post(event.post, edited_at, at, sent, present, out)
        case Delete(by_alias=True):
            out.hops[Stage.DEDUPE].append(
                (event.post_id, AliasUpdate(at, event.post_id, None, True))
            )
        case Delete():
            out.hops[Stage.DECIDE].append((event.post_id, Deleted(at, event.post_id)))
        case Erase():
            erased = Erased(at, event.author_id, sent)
            out.hops[Stage.DEDUPE].append((EVERYWHERE, erased))
            out.hops[Stage.AUTHOR].append((event.author_id, erased))
            out.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, erased))
            out.hops[Stage.TRAINER].append((TRAINER_KEY, erased))
            out.counts["author", "erased"] += 1


def _admit_post(
    post: Post, edited_at: float | None, at: float, sent: float, present: float, out: Outbox
) -> None:
    if post.created_at is not None and post.created_at > present + CLOCK_SKEW:
        post = replace(post, created_at=None)
        out.counts["post", "future_dated"] += 1
    out.hops[Stage.DEDUPE].append((post.id, NewPost(at, post, sent, edited_at)))
