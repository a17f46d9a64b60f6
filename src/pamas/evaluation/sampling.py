"""Makes a labelled export look like a new feed: few deceptive posts, and a few known ones."""

from collections.abc import Sequence
from random import Random

from pamas.errors import PamasError
from pamas.feeds.delayed_labels import Row


def thinned(rows: Sequence[Row], share: float, random: Random) -> tuple[list[Row], list[Row]]:
    """The rows, in order, with deceptive ones dropped until they are `share`; and those dropped."""
    deceptive = [place for place, (_, label) in enumerate(rows) if label == "deceptive"]
    wanted = round(share / (1 - share) * (len(rows) - len(deceptive)))
    if wanted > len(deceptive):
        raise PamasError(
            f"only {len(deceptive) / len(rows):.1%} of the posts are deceptive, so they cannot be "
            f"thinned to {share:.1%}"
        )
    if not wanted:
        raise PamasError(f"thinned to {share:.1%}, these posts would have no deceptive one")
    dropped = set(random.sample(deceptive, len(deceptive) - wanted))
    kept = [row for place, row in enumerate(rows) if place not in dropped]
    return kept, [rows[place] for place in sorted(dropped)]


def with_known_bad(
    rows: Sequence[Row], spare: Sequence[Row], count: int, random: Random
) -> tuple[list[Row], list[Row]]:
    """A feed, and `count` deceptive posts by authors who are not in it.

    They come from `spare` if they can. Otherwise they leave the feed, with all else by their
    authors, whom a label would give away.
    """
    authors = set(map(_author, rows))
    outside = [row for row in spare if _author(row) not in authors]
    known = random.sample(outside, min(count, len(outside)))
    inside = [row for row in rows if row[1] == "deceptive"]
    known += random.sample(inside, min(count - len(known), len(inside)))
    taken = set(map(_author, known))
    feed = [row for row in rows if _author(row) not in taken]
    if count and not any(label == "deceptive" for _, label in feed):
        raise PamasError(
            f"setting aside {count:,} known-bad posts and their authors leaves no deceptive post "
            "to find: ask for fewer"
        )
    return feed, known


def _author(row: Row) -> str:
    return row[0].author_id or row[0].id
