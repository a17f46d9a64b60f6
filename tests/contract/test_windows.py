"""Rolling statistics equal those worked out from the whole feed, as docs/dimensions.md has them."""

from random import Random
from statistics import mean, median_high, stdev, variance

import pytest

from pamas import Replay
from tests.contract.commands import events, explain
from tests.contract.differences import assert_same
from tests.contract.feed import DAY, HOUR, START

WINDOWS = {"posts_1h": HOUR, "posts_24h": DAY, "posts_30d": 30 * DAY}
# A count stops at "about 100", so any from there up is as good as another.
CAPPED, CAP = [*WINDOWS, "text_repeats", "link_repeats"], 100
TEXTS = [
    "the kettle boils water quickly",
    "my lamp flickers every single evening",
    "this radio finds only three stations at night",
    "too short here",
]


def mixed(random, count):
    """Times lie on a grid, so that many tie and many fall exactly on the edge of a window."""
    time, posts = START, []
    for n in range(count):
        time += random.choice([0, 0, 1200, 1200, 1200, HOUR, HOUR, DAY, DAY, 5 * DAY])
        lateness = random.choice([0] * 12 + [1, HOUR, DAY, 30 * DAY])
        post = {
            "author_id": random.choice(["ann", "ann", "ann", "bob", "bob", f"once{n}"]),
            "item_id": random.choice(["kettle", "kettle", "kettle", "lamp"]),
            "created_at": time - lateness,
            "rating": random.choice([1, 2, 3, 4.5, 5, 5]),
            "text": random.choice(TEXTS),
            "urls": [f"https://shop.example/{random.choice('aab')}?utm_source=s{n}"],
        }
        posts.append({"id": f"m{n}"} | {k: x for k, x in post.items() if random.random() > 0.08})
    return posts


def edges():
    """For each window, earlier posts just outside it, on its start and just inside."""
    offsets = [-seconds + step for seconds in sorted(WINDOWS.values())[::-1] for step in (-1, 0, 1)]
    fields = {"author_id": "edge", "text": "four words at least", "urls": ["https://edge.example/"]}
    return [{"id": f"e{n}", "created_at": START + x} | fields for n, x in enumerate([*offsets, 0])]


def flood():
    """More posts than a profile keeps times for, and then one when an hour holds few of them."""
    times = [START + 20 * n for n in range(130)] + [START + 2000 + HOUR]
    fields = {"author_id": "flood", "text": "again and again and again", "rating": 5}
    return [{"id": f"f{n}", "created_at": time} | fields for n, time in enumerate(times)]


def sharing(post, earlier, key):
    """The posts so far that have this one's key, itself last; none if it has no key."""
    return [x for x in [*earlier, post] if key(x) == key(post)] if key(post) else []


def values(posts, field):
    return [post[field] for post in posts if field in post]


def times_until(post, posts):
    if "created_at" not in post:
        return []
    return sorted(time for time in values(posts, "created_at") if time <= post["created_at"])


def of_author(post, earlier):
    if not (posts := sharing(post, earlier, lambda x: x.get("author_id"))):
        return
    yield "author_posts", len(posts)
    if times := times_until(post, posts):
        for name, seconds in WINDOWS.items():
            yield name, sum(time > times[-1] - seconds for time in times)
    if len(times) > 1:
        yield "gap", times[-1] - times[-2]
    if "rating" in post:
        ratings = values(posts, "rating")
        yield "author_mean_rating", mean(ratings)
        yield "author_extreme_share", mean(rating in (1, 5) for rating in ratings)
        if len(ratings) > 1:
            yield "author_rating_variance", variance(ratings)
    if "text" in post and len(texts := values(posts, "text")) > 1:
        yield "author_length_variance", variance(map(len, texts))


def of_item(post, earlier):
    if not (posts := sharing(post, earlier, lambda x: x.get("item_id"))):
        return
    yield "item_posts", len(posts)
    if ratings := values(posts[:-1], "rating"):
        yield "item_mean_rating", mean(ratings)
    if "rating" in post and len(ratings) > 1:
        yield "rating_deviation", (post["rating"] - mean(ratings)) / max(stdev(ratings), 0.5)
    firsts = {x.get("author_id"): x["id"] for x in reversed([*earlier, post])}
    recent = [firsts[x["author_id"]] == x["id"] for x in posts if "author_id" in x][-20:]
    if "author_id" in post and len(recent) >= 5:
        yield "item_new_authors", mean(recent)
    if len(times := times_until(post, posts)) > 20:
        latest, *usual = [times[n] - times[n - 5] for n in range(len(times) - 1, 4, -5)]
        yield "item_burst", (median_high(usual) + 1) / (latest + 1)


def of_repeats(post, earlier):
    keys = {
        "text_repeats": lambda x: len(x.get("text", "").split()) >= 4 and x["text"],
        "link_repeats": lambda x: "urls" in x and x["urls"][0].partition("?")[0],
    }
    for name, key in keys.items():
        posts = sharing(post, earlier, key)
        if times := times_until(post, posts):
            yield name, sum(time > times[-1] - 30 * DAY for time in times) - 1
        elif posts:
            yield name, len(posts) - 1


def oracle(post, earlier):
    parts = (of_author, of_item, of_repeats)
    return {name: float(value) for part in parts for name, value in part(post, earlier)}


def capped(features):
    return {name: min(x, CAP) if name in CAPPED else x for name, x in features.items()}


@pytest.mark.parametrize(("seed", "batch_size"), [(1, 1000), (2, 13)])
def test_statistics_match_a_count_over_the_whole_feed(tmp_path, seed, batch_size):
    random = Random(seed)
    runs = [mixed(random, 60), edges(), flood()]
    checked = {x["id"] for x in [*runs[0], runs[1][-1], runs[2][98], *runs[2][-2:]]}
    turns = [iter(run) for run in runs]
    order = [turn for turn, run in zip(turns, runs, strict=True) for _ in run]
    random.shuffle(order)
    posts = [next(turn) for turn in order]
    # A post that is sent again counts once.
    sent = [x for n, post in enumerate(posts) for x in [post, posts[n // 2]][: 1 + (n % 9 == 0)]]
    with Replay(state=tmp_path) as engine:
        list(engine.run(events(sent), batch_size))

    expected = {
        post["id"]: capped(oracle(post, posts[:n]))
        for n, post in enumerate(posts)
        if post["id"] in checked
    }
    names = {name for features in expected.values() for name in features}
    assert len(names) == 16, "the feed does not reach every statistic"
    found = {
        post_id: capped(
            {k: x for k, x in explain(post_id, tmp_path)["features"].items() if k in names}
        )
        for post_id in expected
    }
    assert_same(expected, found, absolute=1e-4)
