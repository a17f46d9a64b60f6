"""An invented feed of shop reviews with planted deception, for the demo and the tests."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from random import Random
from typing import Any

from pamas.records import DAY, Judgement
from pamas.spelling import iso_time

_START = datetime(2026, 3, 1, tzinfo=UTC).timestamp()
_THINGS = ["kettle", "lamp", "backpack", "charger", "blender", "tent", "keyboard", "pan"]
_OPENINGS = [
    "I have used the {thing} for {n} weeks.",
    "Bought this {thing} for my sister.",
    "The {thing} came after {n} days.",
    "This is our second {thing} in {n} years.",
    "Got the {thing} in a sale for {n}9 euros.",
]
_LIKED = ["It works well.", "Solid and easy to clean.", "Love it!", "Good for the price."]
_MIXED = ["The manual is confusing.", "A bit heavier than I expected.", "The colour is darker."]
_DISLIKED = ["It broke after {n} uses.", "Support never answered.", "Poor finish, sent it back."]
_HYPE = ["Best {thing} EVER!!", "Changed my life!", "Absolutely perfect!", "You must buy it now!"]
_SMEARS = ["Total scam, avoid this {thing}!", "Worst seller ever.", "Dangerous junk!!"]
_LURES = ["Same {thing} 70% off at", "I got mine free from", "Cheaper here, today only:"]
_SCRIPT = (
    "A {friend|neighbour|colleague} told me that the other brands use {cheap|toxic|recycled} "
    "plastic inside, so I {switched|changed|moved} to this one last {week|month|spring} and "
    "the water tastes {better|cleaner|fresher} than it has in years."
)

Fields = dict[str, Any]


def generate(posts: int, seed: int = 0) -> Iterator[tuple[Fields, Judgement]]:
    """Posts as a feed would carry them, in time order, each with its true label.

    About one in eight is deceptive: paid praise in bursts, smears from fresh accounts, and link
    spam. Some are written like honest reviews, and some honest reviews gush.
    """
    shop = _Shop(Random(seed))
    for number in range(posts):
        fields, label = shop.next_review()
        yield {"id": f"review-{number}"} | fields, label


def campaign(posts: int, after: float, seed: int = 0) -> Iterator[Fields]:
    """Reviews from one script, each reworded and by an account of its own that is days old."""
    random, now = Random(seed), after
    for number in range(posts):
        now += random.expovariate(1 / 120)
        yield {
            "id": f"plant-{number}",
            "author_id": f"user-{random.getrandbits(32):08x}",
            "author": {"created_at": iso_time(now - random.uniform(3, 14) * DAY)},
            "created_at": iso_time(now),
            "text": re.sub(r"{(.*?)}", lambda gap: random.choice(gap[1].split("|")), _SCRIPT),
        }


class _Shop:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._now = _START
        self._items = {
            f"{thing}-{n}": random.uniform(2.5, 4.7) for thing in _THINGS for n in range(5)
        }
        self._customers = [self._account("customer", days=(5, 3000)) for _ in range(1500)]
        self._shill, self._shill_posts = self._account("shill", days=(1, 400)), 0

    def next_review(self) -> tuple[Fields, Judgement]:
        random = self._random
        self._now += random.expovariate(1 / 120)
        item = random.choice(list(self._items))
        roll = random.random()
        if roll < 0.06:
            self._shill_posts += 1
            if self._shill_posts % 12 == 0:
                self._shill = self._account("shill", days=(1, 400))
            lines = _HYPE if random.random() < 0.6 else _LIKED
            return self._review(self._shill, item, 5, lines), "deceptive"
        if roll < 0.09:
            lines = _SMEARS if random.random() < 0.7 else _DISLIKED
            return self._review(self._account("rival", days=(0.1, 20)), item, 1, lines), "deceptive"
        if roll < 0.12:
            review = self._review(self._account("spammer", days=(1, 900)), item, 5, _LURES)
            review["text"] += f" https://deals{random.randrange(4)}.example/{item}"
            return review, "deceptive"

        rating = min(5, max(1, round(random.gauss(self._items[item], 1))))
        lines = _DISLIKED if rating < 3 else _MIXED if rating == 3 else _LIKED
        if rating == 5 and random.random() < 0.05:
            lines = _HYPE
        is_new = random.random() < 0.04
        author = self._account("customer", (0.5, 60)) if is_new else random.choice(self._customers)
        return self._review(author, item, rating, lines), "truthful"

    def _account(self, role: str, days: tuple[float, float]) -> Fields:
        random = self._random
        return {
            "author_id": f"user-{random.getrandbits(32):08x}",
            "author": {
                "created_at": iso_time(self._now - random.uniform(*days) * DAY),
                "followers": int(random.lognormvariate(3 if role == "customer" else 2, 1.3)),
                "following": int(random.lognormvariate(3.5, 1)),
            },
        }

    def _review(self, account: Fields, item: str, rating: int, lines: list[str]) -> Fields:
        random = self._random
        sentences = [random.choice(_OPENINGS), *random.sample(lines, random.randint(1, 2))]
        text = " ".join(sentences).format(thing=item.split("-")[0], n=random.randint(2, 9))
        post = {"created_at": iso_time(self._now), "item_id": item, "rating": rating, "text": text}
        return account | post
