"""Drops a resent post before anything counts it; files a new one and sends it on its round."""

from collections.abc import Sequence
from hashlib import blake2b

from pamas.records import Post
from pamas.settings import Settings
from pamas.stages.messages import Arrival, Outbox, Stop, Visit
from pamas.state.ledger import POSTS, Entry, encode
from pamas.state.links import links_of
from pamas.state.store import Draft
from pamas.state.tokens import Texts
from pamas.state.windows import DAY

# Shorter texts, such as "nice song", repeat by chance.
_MIN_WORDS = 4
_COMPARED_CHARACTERS = 2000


class Dedupe:
    def __init__(self, settings: Settings) -> None:
        self._lowest, self._highest = settings.rating_scale
        self._keep = settings.retention.passed_days * DAY

    def __call__(self, inbox: Sequence[Arrival], draft: Draft, out: Outbox) -> None:
        entries = POSTS.load(draft, [arrival.post.id for arrival in inbox])
        texts = Texts([(arrival.post.text or "")[:_COMPARED_CHARACTERS] for arrival in inbox])
        onward = out.hops[Stop.AUTHOR]
        for arrival, fingerprint in zip(inbox, texts.fingerprints(_MIN_WORDS), strict=True):
            post = arrival.post
            entry = entries.get(post.id) or entries.setdefault(post.id, Entry())
            if entry.post is not None:
                out.counts["post", "duplicate"] += 1
                continue
            entry.post = encode(post)
            POSTS.put(draft, post.id, entry, arrival.at + self._keep)
            onward.append((post.author_id or post.id, self._visit(post, arrival.at, fingerprint)))

    def _visit(self, post: Post, at: float, fingerprint: int | None) -> Visit:
        link = domain = None
        if links := links_of(post):
            domain, path = links[0]
            link = blake2b((domain + path).encode(), digest_size=8).hexdigest()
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
            domain=domain,
        )
