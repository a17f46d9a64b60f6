"""Images that are fetched beside the workers: the request, and its late and repeatable answer."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.pictures import telling_hashes
from pamas.engine.campaigns.sketches import post_keys
from pamas.engine.campaigns.tables import Kind
from pamas.engine.messages import Message, Visit
from pamas.state.windows import HOUR

# The campaign stage remembers an erasure for an hour, so an older answer could undo one.
REQUEST_SECONDS = HOUR - 300


def request_for(visit: Visit) -> Visit:
    """The post's other ties have gone ahead, and must not be counted again."""
    return replace(
        visit,
        item=None,
        author_items=(),
        text=None,
        link=None,
        sketch=b"",
        text_keys=b"",
        ties=b"",
        passages=b"",
        attached=b"",
        side=visit.sketch[-1] if visit.sketch else 0,
        is_fetched=True,
    )


def answer_to(request: Visit, hashes: Sequence[str]) -> Visit:
    return replace(request, image_references=(), image_hashes=telling_hashes(hashes))


def is_too_late(message: Message, now: float) -> bool:
    return type(message) is Visit and message.is_fetched and message.at < now - REQUEST_SECONDS


def without_repeats(
    visits: list[Visit], index_of: Callable[[Kind], SimilarityIndex]
) -> list[Visit]:
    """Dedupe has vouched for the other visits, but an answer may come twice."""
    if not (post_ids := [each.post_id for each in visits if each.is_fetched]):
        return visits
    places = index_of("image").places_of(post_keys(post_ids))
    held = {post_id for post_id, place in zip(post_ids, places, strict=True) if place >= 0}
    kept = []
    for visit in visits:
        if not (visit.is_fetched and visit.post_id in held):
            kept.append(visit)
        if visit.image_hashes:
            held.add(visit.post_id)
    return kept
