"""Real tweets, repeated with fresh ids, authors and times."""

import gzip
from collections import deque
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random

import orjson

from pamas.spelling import iso_time

SETS = "mediaeval-tweets", "covid-tweets"
DECEPTIVE_SHARE, LABELLED_SHARE, LABEL_DELAY = 0.02, 0.01, 200
POSTS_AN_AUTHOR, POSTS_AN_ITEM = 3, 200
# By their own times, so many posts come each second.
PACE = 5
_START = 1_700_000_000


def records(
    data: Path,
    posts: int,
    first: int = 0,
    deceptive_share: float = DECEPTIVE_SHARE,
    labelled_share: float = LABELLED_SHARE,
) -> Iterator[dict]:
    """Posts and labels. They follow the `first` posts, and have authors and items of their own."""
    random, tweets = Random(first), _tweets(data)
    due: deque[tuple[int, dict]] = deque()
    for number in range(first, first + posts):
        label = "deceptive" if random.random() < deceptive_share else "truthful"
        post = random.choice(tweets[label]) | {
            "id": f"{random.getrandbits(64):016x}",
            "author_id": _name("a", first + random.randrange(1 + posts // POSTS_AN_AUTHOR)),
            "created_at": iso_time(_START + number / PACE),
        }
        if "item_id" in post:
            post["item_id"] = _name("i", first + random.randrange(1 + posts // POSTS_AN_ITEM))
        yield post
        if random.random() < labelled_share:
            due.append((number + LABEL_DELAY, {"post_id": post["id"], "label": label}))
        while due and due[0][0] <= number:
            yield due.popleft()[1]


def write(data: Path, posts: int, path: Path, **shares: float) -> None:
    with path.open("wb") as file:
        file.writelines(orjson.dumps(record) + b"\n" for record in records(data, posts, **shares))


@cache
def _tweets(data: Path) -> dict[str, list[dict]]:
    tweets = {"deceptive": [], "truthful": []}
    for path in sorted(each for name in SETS for each in (data / name).glob("*.jsonl.gz")):
        with gzip.open(path) as lines:
            for tweet in map(orjson.loads, lines):
                tweet.pop("engagement", None)
                tweets[tweet.pop("label")].append(tweet)
    return tweets


def _name(kind: str, number: int) -> str:
    return f"{kind}{number * 0x9E3779B97F4A7C15 % 2**48:012x}"
