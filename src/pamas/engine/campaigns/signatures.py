"""The sketch stage: tells the campaign stage of the posts that have been round the profiles."""

from collections.abc import Iterable, Sequence
from math import isnan

from pamas.engine.batch import COMPARED_CHARACTERS, PostBatch
from pamas.engine.campaigns.fetched import request_for
from pamas.engine.campaigns.pictures import first_references, telling_hashes
from pamas.engine.campaigns.sketches import sketch_texts
from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.campaigns.ties import ties_of
from pamas.engine.copies.wording import keys_of
from pamas.engine.messages import Inbox, Outbox, Stage, Visit
from pamas.settings import Settings
from pamas.state.blocks import POSTS
from pamas.state.features.tokens import Texts
from pamas.state.reading.memo import READINGS
from pamas.state.reading.posts import Reading
from pamas.state.store import Transactions


def sketch(settings: Settings, inbox: Inbox, state: Transactions, out: Outbox) -> None:
    """What the campaign stage says of a post reaches decide after the post."""
    batch = PostBatch.joined([each for _, each in inbox])
    filed = {
        post_id: entry.post
        for transaction, ids in state.share_out(batch.ids)
        for post_id, entry in POSTS.load(transaction, ids).items()
        if entry.post
    }
    out.counts["post", "expired"] += len(batch) - len(filed)
    batch = batch.take([row for row, post_id in enumerate(batch.ids) if post_id in filed])
    if readings := READINGS.read([filed[post_id] for post_id in batch.ids]):
        batch.text_keys = keys_of(readings)
        out.send_posts(Stage.DECIDE, batch)
        if settings.campaigns.enabled:
            _send(batch, readings, settings, out)


def _send(batch: PostBatch, readings: Sequence[Reading], settings: Settings, out: Outbox) -> None:
    images_per_post = settings.images.per_post if settings.hashes_images else 0
    rows = zip(readings, batch.facts.tolist(), _marks(readings), strict=True)
    for row, (reading, (at, time, _, extreme, _, newcomer), marks) in enumerate(rows):
        post, age, followers = reading.post, None, None
        if account := post.author:
            if post.created_at is not None and account.created_at is not None:
                age = post.created_at - account.created_at
            followers = account.followers
        visit = Visit(
            time=None if isnan(time) else int(time),
            item=post.item_id,
            rating=post.rating,
            extreme=bool(extreme),
            length=None,
            newcomer=None if isnan(newcomer) else bool(newcomer),
            author_items=batch.author_items[row] if post.rating is not None else (),
            at=at,
            post_id=post.id,
            author=post.author_id,
            text=None,
            link=batch.links[row],
            unused=None,
            history=batch.history[row, :2].tobytes(),
            text_keys=batch.text_keys[row],
            image_hashes=telling_hashes(post.image_hashes) if post.image_hashes else (),
            account_age=age if age is not None and age >= 0 else None,
            followers=followers if followers is not None and followers >= 0 else None,
        )
        visit.sketch, visit.passages, visit.attached, visit.ties = marks
        if (
            any(marks)
            or visit.text_keys
            or visit.link
            or visit.image_hashes
            or post.rating is not None
        ):
            out.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, visit))
        if images_per_post and post.images and not post.image_hashes:
            visit.image_references = first_references(post.images, images_per_post)
            out.image_requests += [request_for(visit)] * bool(visit.image_references)


def _marks(readings: Sequence[Reading]) -> Iterable[tuple[bytes, bytes, bytes, bytes]]:
    """What the campaign stage compares: words, passages, attached text and exact ties."""
    said = (f"{each.title}\n{each.whole}" if each.title else each.whole for each in readings)
    words, passages, phrases = sketch_texts(Texts([each[:COMPARED_CHARACTERS] for each in said]))
    attached = [b""] * len(readings)
    if any(each.attached for each in readings):
        attached = sketch_texts(Texts([each.attached for each in readings])).words
    return zip(words, passages, attached, map(ties_of, readings, phrases), strict=True)
