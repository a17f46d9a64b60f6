"""The sketch stage: tells the campaign stage of the posts that have been round the profiles."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import isnan, nan
from statistics import fmean

import numpy as np

from pamas.engine.batch import COMPARED_CHARACTERS, PostBatch
from pamas.engine.campaigns import sketches
from pamas.engine.campaigns.images import first_references, telling_hashes
from pamas.engine.campaigns.ring import MOST_OF_A_KIND, ROW, SLICE
from pamas.engine.campaigns.sketches import TEXT_BYTES, digest_of, digests, sketch_texts
from pamas.engine.campaigns.tables import CAMPAIGN_KEY, Marks, Signatures, as_table
from pamas.engine.copies.wording import keys_of, pages_of, short_keys
from pamas.engine.messages import Inbox, Outbox, Stage, Visit
from pamas.records import Post
from pamas.settings import Settings
from pamas.state.blocks import POSTS
from pamas.state.compiled import Floats, Ints
from pamas.state.profiles import AT, EXTREME, HISTORY, NEWCOMER, RATING, TIME
from pamas.state.reading.dictionary import is_word
from pamas.state.reading.memo import READINGS
from pamas.state.reading.posts import Reading
from pamas.state.store import Transactions

_DECEPTIVE, _TRUTHFUL = map(HISTORY.index, ("author_labels_deceptive", "author_labels_truthful"))
# A post takes the room of so many signatures at least, which bounds the size of a chunk's ids.
_LEAST_ROOM = 3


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
        pages = [pages_of(each) if each.links else {} for each in readings]
        batch.text_keys = keys_of(readings, pages)
        out.send_posts(Stage.DECIDE, batch)
        if settings.campaigns.enabled:
            _send(batch, readings, _ties(readings, pages, batch.links), settings, out)


def batch_of(visits: Sequence[Visit]) -> PostBatch:
    history = np.full((len(visits), len(HISTORY)), np.nan, "<f4")
    for row, visit in zip(history, visits, strict=True):
        row[: len(visit.history) // 4] = np.frombuffer(visit.history, "<f4")
    keys = [(x.post_id, x.author, x.item, x.text, x.link) for x in visits]
    facts = [(x.at, x.time, x.rating, x.extreme, x.length, x.newcomer) for x in visits]
    ids, authors, items, texts, links = map(list, zip(*keys, strict=True))
    return PostBatch(
        *(ids, authors, items, texts, links, np.array(facts, float), history),
        *([each.author_items for each in visits], [b""] * len(visits)),
    )


def signatures_of(visits: Sequence[Visit], settings: Settings) -> list[Signatures]:
    marks = {
        "text": Marks.of("text", [x.sketch[:TEXT_BYTES] for x in visits]),
        "image": Marks.of("image", [bytes.fromhex("".join(x.image_hashes)) for x in visits]),
        "link": Marks.of("link", [bytes.fromhex(x.link or "") for x in visits]),
    }
    accounts = np.array([(x.account_age, x.followers) for x in visits], float)
    sides = np.array([x.sketch[-1] if x.sketch else x.side for x in visits])
    return _slices(batch_of(visits), accounts, sides, marks, settings)


def _send(
    batch: PostBatch,
    readings: list[Reading],
    marks: dict[str, Marks],
    settings: Settings,
    out: Outbox,
) -> None:
    posts = [each.post for each in readings]
    said = (f"{each.title}\n{each.whole}" if each.title else each.whole for each in readings)
    own = sketch_texts([each[:COMPARED_CHARACTERS] for each in said])
    for row in np.flatnonzero(own.has_phrase).tolist():
        own.has_phrase[row] = _is_pointed(readings[row])
    marks["text"] = Marks.where(own.has_words, own.words)
    marks["passage"] = Marks.where(own.has_passages, own.passages)
    marks["phrase"] = Marks.where(own.has_phrase, own.phrases)
    marks["copy"] = Marks(bytes(map(bool, batch.text_keys)), short_keys(b"".join(batch.text_keys)))
    if any(attached := [each.attached for each in readings]):
        theirs = sketch_texts(attached)
        marks["attached"] = Marks.where(theirs.has_words, theirs.words)
    if any(hashes := [post.image_hashes or () for post in posts]):
        images = [bytes.fromhex("".join(telling_hashes(each))) for each in hashes]
        marks["image"] = Marks.of("image", images)
    accounts, sides = _accounts(posts), own.denials * own.has_words
    slices = _slices(batch, accounts, sides, marks, settings)
    out.hops[Stage.CAMPAIGN] += [(CAMPAIGN_KEY, each) for each in slices]
    for row, post in enumerate(posts if settings.hashes_images else ()):
        unhashed = () if post.image_hashes else post.images or ()
        if references := first_references(unhashed, settings.images.per_post):
            request = _request(batch, row, accounts[row], int(sides[row]), references)
            out.image_requests.append(request)


def _ties(
    readings: Sequence[Reading], pages: Sequence[dict[str, str]], first_links: Sequence[str | None]
) -> dict[str, Marks]:
    """Their links, sites and contacts, as digests. The `first_links` are already, in hex."""
    links = [bytes.fromhex(each) if each else b"" for each in first_links]
    sites, contacts, profiles = ([b""] * len(readings) for _ in range(3))
    for row, (reading, owners) in enumerate(zip(readings, pages, strict=True)):
        names, handles = [], [*reading.contacts]
        for page, owner in owners.items():
            if owner.startswith(("@", "+")):
                handles.append(owner)
            # A shortened link is its own owner, and needs no second tie.
            elif owner and ("/" not in owner or owner != page.lower()):
                names.append(owner)
        if len(owners) > 1:
            links[row] += _sample(_spread(list(owners.items())[1:]))
        if names or handles or reading.profile_owners:
            sites[row], contacts[row] = _sample(names), _sample(handles)
            profiles[row] = _sample(reading.profile_owners)
    ties = {"link": links, "site": sites, "contact": contacts, "profile": profiles}
    return {kind: Marks.of(kind, each) for kind, each in ties.items() if any(each)}


def _spread(pages: Sequence[tuple[str, str]]) -> list[str]:
    """Each owner's first page comes before any's second, so one site's decoys push nothing out."""
    seen, ranked = Counter[str](), []
    for page, owner in pages:
        seen[owner] += 1
        ranked.append((seen[owner], digest_of(page), page))
    return [page for *_, page in sorted(ranked)[: MOST_OF_A_KIND - 1]]


def _sample(names: Collection[str]) -> bytes:
    """Of too many, the lowest digests are kept, so no place in a post is safe to hide one in."""
    return b"".join(sorted(set(map(digest_of, names)))[:MOST_OF_A_KIND]) if names else b""


def _is_pointed(reading: Reading) -> bool:
    """New accounts greet the world in the same few words, but name nobody and nothing."""
    if reading.mentions or reading.links or reading.contacts:
        return True
    return any(x.isascii() and x.isalpha() and not is_word(x) for x in reading.whole.split())


def _accounts(posts: Sequence[Post]) -> Floats:
    """By row, the account's age and its followers."""
    accounts = np.full((len(posts), 2), nan)
    if known := [(row, x.created_at, x.author) for row, x in enumerate(posts) if x.author]:
        accounts[[row for row, _, _ in known]] = [
            (
                nan if time is None or account.created_at is None else time - account.created_at,
                nan if account.followers is None else account.followers,
            )
            for _, time, account in known
        ]
    return np.where(accounts >= 0, accounts, nan)


def _request(
    batch: PostBatch, row: int, account: Floats, side: int, references: tuple[str, ...]
) -> Visit:
    """For a post's images. Its other ties have gone ahead, and must not be counted again."""
    at, time, rating, extreme, _, newcomer = batch.facts[row].tolist()
    return Visit(
        time=None if isnan(time) else int(time),
        item=None,
        rating=None if isnan(rating) else rating,
        extreme=bool(extreme),
        length=None,
        newcomer=None if isnan(newcomer) else bool(newcomer),
        author_items=(),
        at=at,
        post_id=batch.ids[row],
        author=batch.authors[row],
        history=batch.history[row, :2].tobytes(),
        account_age=account.item(0),
        followers=account.item(1),
        image_references=references,
        is_fetched=True,
        side=side,
    )


def _slices(
    batch: PostBatch, accounts: Floats, sides: Ints, marks: dict[str, Marks], settings: Settings
) -> list[Signatures]:
    """The posts that have any signature, as many at a time as the rings take at once."""
    rows, facts = np.zeros(len(batch), ROW), batch.facts.T
    rows["post"] = digests(batch.ids)
    # Posts with no author are not all by one.
    rows["author"] = digests([x or f"\0{y}" for x, y in zip(batch.authors, batch.ids, strict=True)])
    rows["at"], rows["time"], rows["side"] = facts[AT], facts[TIME], sides
    rows["account_age"], rows["followers"] = accounts.T
    rows["is_newcomer"] = np.fmax(facts[NEWCOMER], -1)
    rows["is_extreme"] = np.where(is_unrated := np.isnan(facts[RATING]), -1, facts[EXTREME])
    leanings = batch.history[:, _DECEPTIVE] - batch.history[:, _TRUTHFUL]
    rows["record"] = 1 * (leanings > 0) - (leanings < 0)
    if rated := [n for n in np.flatnonzero(~is_unrated) if batch.items[n] and batch.authors[n]]:
        latest = [batch.author_items[n] for n in rated]
        rows["item"][rated] = digests([batch.items[n] or "" for n in rated]) >> 32
        rows["is_low"] = facts[RATING] < fmean(settings.rating_scale)
        # An author's first ratings are kept too, to be found once the later ones give them away.
        rows["has_items"][rated] = [len(each) >= sketches.FEWEST_ITEMS for each in latest]
        counts = np.bincount(rated, minlength=len(rows)).astype(np.uint8)
        marks["items"] = Marks(counts.tobytes(), sketches.sketch_items(latest).tobytes())
    marks = {kind: each for kind, each in marks.items() if each.signatures}
    sizes = sum((each.sizes for each in marks.values()), np.zeros(len(rows), np.int64))
    signed, posts = np.flatnonzero(sizes), Signatures(batch.ids, as_table(rows), marks)
    slices = np.maximum(sizes[signed], _LEAST_ROOM).cumsum() // (SLICE - sizes.max())
    return [posts.take(signed[slices == n].tolist()) for n in dict.fromkeys(slices.tolist())]
