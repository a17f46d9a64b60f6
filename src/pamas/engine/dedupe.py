"""Drops a resent post before anything counts it; files a new one and sends it on its round."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from pamas.engine.campaigns.pictures import first_references, telling_hashes
from pamas.engine.campaigns.sketches import sketch_texts
from pamas.engine.campaigns.ties import digest_of, ties_of
from pamas.engine.copies.wording import keys_of
from pamas.engine.erasure import erase, not_erased
from pamas.engine.messages import (
    AliasUpdate,
    Arrival,
    Deleted,
    Edited,
    Erased,
    ForDedupe,
    Outbox,
    Stage,
    Visit,
)
from pamas.records import Edit, Post
from pamas.settings import Settings
from pamas.state.features.tokens import Texts
from pamas.state.posts import ALIASES, POSTS, WRITTEN_BY, Alias, StoredPost, encode, pair_key
from pamas.state.reading.links import without_tracking
from pamas.state.reading.memo import READINGS
from pamas.state.reading.posts import Reading
from pamas.state.store import Transaction
from pamas.state.windows import DAY

# Shorter texts, such as "nice song", repeat by chance.
_MIN_WORDS = 4
_COMPARED_CHARACTERS = 2000


class Dedupe:
    def __init__(self, settings: Settings) -> None:
        self._lowest, self._highest = settings.rating_scale
        self._retention = settings.retention
        self._finds_campaigns = settings.campaigns.enabled
        self._images_per_post = settings.images.per_post if settings.hashes_images else 0

    def __call__(self, inbox: Sequence[ForDedupe], transaction: Transaction, out: Outbox) -> None:
        for is_erasure, run in groupby(inbox, lambda message: type(message) is Erased):
            messages = list(run)
            if not is_erasure:
                self._file([m for m in messages if type(m) is Arrival], transaction, out)
            for message in messages:
                if type(message) is AliasUpdate:
                    self._resolve(message, transaction, out)
                elif type(message) is Erased:
                    erase(message, self._retention, transaction, out)

    def _file(self, offered: Sequence[Arrival], transaction: Transaction, out: Outbox) -> None:
        arrivals = not_erased(offered, transaction)
        out.counts["post", "erased"] += len(offered) - len(arrivals)
        entries = POSTS.load(transaction, [arrival.post.id for arrival in arrivals])
        encoded = [encode(arrival.post) for arrival in arrivals]
        readings = READINGS.read(encoded)
        texts = Texts([reading.whole[:_COMPARED_CHARACTERS] for reading in readings])
        onward, keep = out.hops[Stage.AUTHOR], self._retention.passed_days * DAY
        prints, marks = texts.fingerprints(_MIN_WORDS), self._marks(readings, texts)
        read = zip(arrivals, encoded, readings, prints, marks, keys_of(readings), strict=True)
        for arrival, stored, reading, fingerprint, mark, text_keys in read:
            post, at = arrival.post, arrival.at
            entry = entries.get(post.id) or entries.setdefault(post.id, StoredPost())
            # An edit of an unknown post stands in for it, if it is whole.
            is_whole = post.author_id is not None or post.created_at is not None
            if arrival.edited_at is not None and (entry.post is not None or not is_whole):
                out.hops[Stage.DECIDE].append(
                    (post.id, Edited(at, Edit(post, arrival.edited_at), arrival.sent))
                )
            elif entry.post is not None:
                out.counts["post", "duplicate"] += 1
            else:
                entry.post, entry.edited_at = stored, arrival.edited_at or 0.0
                POSTS.put(transaction, post.id, entry, at + keep)
                if post.author_id:
                    WRITTEN_BY.put(transaction, pair_key(post.author_id, post.id), True, at + keep)
                if post.alias:
                    out.hops[Stage.DEDUPE].append(
                        (post.alias, AliasUpdate(at, post.alias, post.id, False))
                    )
                visit = self._visit(post, at, fingerprint, reading)
                visit.sketch, visit.passages, visit.attached, visit.ties = mark
                visit.text_keys = text_keys
                onward.append((post.author_id or post.id, visit))

    def _marks(
        self, readings: Sequence[Reading], texts: Texts
    ) -> Iterable[tuple[bytes, bytes, bytes, bytes]]:
        """What the campaign stage compares: words, passages, attached text and exact ties."""
        attached = [b""] * len(readings)
        if not self._finds_campaigns:
            return [(b"", b"", b"", b"")] * len(readings)
        if any(each.title for each in readings):
            said = (f"{each.title}\n{each.whole}" for each in readings)
            texts = Texts([each[:_COMPARED_CHARACTERS] for each in said])
        if any(each.attached for each in readings):
            attached = sketch_texts(Texts([each.attached for each in readings])).words
        words, passages, phrases = sketch_texts(texts)
        return zip(words, passages, attached, map(ties_of, readings, phrases), strict=True)

    def _resolve(self, news: AliasUpdate, transaction: Transaction, out: Outbox) -> None:
        """Pass a deletion on once both it and its post are known, whichever comes first."""
        if news.post_id is None and not news.deleted:
            ALIASES.delete(transaction, news.alias)
            return
        known = ALIASES.get(transaction, news.alias) or Alias(None, False)
        alias = Alias(news.post_id or known.post_id, news.deleted or known.deleted)
        if alias.deleted and alias.post_id:
            out.hops[Stage.DECIDE].append((alias.post_id, Deleted(news.at, alias.post_id)))
        days = max(self._retention.passed_days, self._retention.flagged_days)
        ALIASES.put(transaction, news.alias, alias, news.at + days * DAY)

    def _visit(self, post: Post, at: float, fingerprint: int | None, reading: Reading) -> Visit:
        link = digest_of(without_tracking(reading.links[0])).hex() if reading.links else None
        age = followers = None
        if account := post.author:
            if post.created_at is not None and account.created_at is not None:
                age = post.created_at - account.created_at
            followers = account.followers
        references: tuple[str, ...] = ()
        if self._images_per_post and post.images and not post.image_hashes:
            references = first_references(post.images, self._images_per_post)
        return Visit(
            time=None if post.created_at is None else int(post.created_at),
            item=post.item_id,
            rating=post.rating,
            extreme=post.rating is not None and not self._lowest < post.rating < self._highest,
            length=len(post.text) if post.text else None,
            newcomer=None,
            author_items=(),
            at=at,
            post_id=post.id,
            author=post.author_id,
            text=None if fingerprint is None else f"{fingerprint:x}",
            link=link,
            unused=None,
            image_hashes=telling_hashes(post.image_hashes) if post.image_hashes else (),
            image_references=references,
            account_age=age if age is not None and age >= 0 else None,
            followers=followers if followers is not None and followers >= 0 else None,
        )
