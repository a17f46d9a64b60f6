"""The values that the engine measures for whole posts, after every stage has had its part."""

from math import isnan, nan

import pytest

from pamas.engine import score
from pamas.records import DAY, Account, Engagement, Label, Post
from pamas.replay import Replay
from pamas.settings import Settings
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.measures import MEASURES, measure

NOW = 1_600_000_000
YEAR_3000 = 32_503_680_000


@pytest.fixture
def measured(monkeypatch):
    """Run batches of events through the engine, and return the measures of each post by id."""
    rows = {}

    def record(contents, *others):
        table = measure(contents, *others)
        for post, row in zip(contents.posts, table.tolist(), strict=True):
            rows[post.id] = dict(zip(MEASURES, row, strict=True))
        return table

    def run(*batches, **settings):
        with Replay(Settings(**settings)) as engine:
            for batch in batches:
                list(engine.run(batch))
                engine.release()
        return rows

    monkeypatch.setattr(score, "measure", record)
    return run


def column(rows, name):
    return pytest.approx([row[name] for row in rows.values()], rel=1e-5, nan_ok=True)


def test_posts_with_only_an_id_have_no_value_on_any_dimension(measured):
    empty = Post("p3", text="", title="", author=Account(), engagement=Engagement())
    rows = measured([Post("p1"), Post("p2"), empty])
    known = {key: [n for n in NUMBERS if not isnan(row[n])] for key, row in rows.items()}
    assert known == {"p1": [], "p2": [], "p3": []}


def test_authors_and_items_are_counted_apart_and_across_batches(measured):
    rows = measured(
        [Post("p1", "ann", "lamp", NOW, rating=5), Post("p2", "bo", "lamp", NOW + 5, rating=3)],
        [
            Post("p3", "ann", "desk", NOW + 60, rating=2),
            Post("p4", "bo", "lamp", NOW + 9, rating=1),
        ],
    )
    assert column(rows, "posts_1h") == [1, 1, 2, 2]
    assert column(rows, "gap") == [nan, nan, 60, 4]
    assert column(rows, "author_extreme_share") == [1, 0, 0.5, 0.5]
    assert column(rows, "item_mean_rating") == [nan, 5, nan, 4]
    assert column(rows, "rating_deviation") == [nan, nan, nan, -3 / 2**0.5]


def test_a_resent_post_is_counted_once(measured):
    first = Post("p1", "ann", created_at=NOW)
    rows = measured([first, first], [first, Post("p2", "ann", created_at=NOW)])
    assert column(rows, "posts_1h") == [1, 2]


def test_no_number_of_future_dated_posts_displaces_a_window(measured):
    future = [Post(f"f{n}", "ann", created_at=YEAR_3000) for n in range(150)]
    rows = measured([Post("p1", "ann", created_at=NOW), *future, Post("p2", "ann", None, NOW + 7)])
    assert column(rows, "posts_1h") == [1, *[nan] * 150, 2]
    assert rows["p2"]["gap"] == 7


def test_a_text_repeats_whatever_its_case_punctuation_and_links(measured):
    texts = ["Win a free phone", "WIN a free phone!! https://example.org/1", "Win a free car"]
    texts += ["nice song", "nice song"]
    rows = measured([Post(f"p{n}", created_at=NOW, text=text) for n, text in enumerate(texts)])
    assert column(rows, "text_repeats") == [0, 1, 0, nan, nan]


def test_a_link_repeats_whatever_its_scheme_and_fragment(measured):
    links = ["https://example.org/a", "http://www.example.org/a/#top", "https://example.org/b"]
    rows = measured([Post(f"p{n}", urls=(link,)) for n, link in enumerate(links)])
    assert column(rows, "link_repeats") == [0, 1, 0]


def test_links_are_zero_only_where_there_was_somewhere_to_look(measured):
    two = "http://example.org/a and http://example.org/b"
    posts = [Post("p1", text=two), Post("p2", text="hi"), Post("p3", urls=()), Post("p4")]
    assert column(measured(posts), "links") == [2, 0, 0, nan]


@pytest.mark.parametrize("name", ["author_labels", "item_labels", "domain_labels"])
def test_labels_count_as_odds_and_follow_corrections_and_withdrawals(measured, name):
    posts = [Post(f"p{n}", "ann", "lamp", urls=(f"https://example.org/{n}",)) for n in range(5)]
    rows = measured(
        [*posts[:2], Label("p0", "deceptive"), Label("p1", "deceptive")],
        [posts[2], Label("p1", "truthful")],
        [posts[3], Label("p0", None)],
        [posts[4]],
    )
    assert column(rows, name) == [nan, nan, 2.5 / 0.5, 1.5 / 1.5, 0.5 / 1.5]


def test_mismatch_is_the_distance_between_sentiment_and_rating_on_their_own_scales(measured):
    love = 3.2 / (3.2**2 + 15) ** 0.5
    ratings = [0, 5, 10, None]
    posts = [Post(f"p{n}", text="Love it", rating=rating) for n, rating in enumerate(ratings)]
    rows = measured(posts, rating_scale=(0, 10))
    assert column(rows, "sentiment_mismatch") == [love + 1, love, 1 - love, nan]


def test_the_title_is_measured_apart_from_the_text(measured):
    [row] = measured([Post("p1", title="BUY this now please", text="It is fine")]).values()
    assert (row["title_shouting"], row["shouting"], row["length"]) == (25, 0, 3)


def test_account_age_needs_both_dates_in_the_right_order(measured):
    dates = [(NOW, NOW - 3 * DAY), (NOW, NOW + DAY), (None, NOW), (NOW, None)]
    posts = [
        Post(f"p{n}", created_at=posted, author=Account(created_at=opened))
        for n, (posted, opened) in enumerate(dates)
    ]
    assert column(measured(posts), "account_age") == [3 * DAY, nan, nan, nan]


def test_account_counts_tell_zero_from_unknown(measured):
    accounts = [
        Account(followers=3, following=399, posts=410, verified=True),
        Account(followers=0, following=0, posts=0, verified=False),
        Account(followers=-1, following=5, posts=-1),
        Account(followers=7),
    ]
    rows = measured([Post(f"p{n}", author=account) for n, account in enumerate(accounts)])
    assert column(rows, "followers") == [3, 0, nan, 7]
    assert column(rows, "follower_ratio") == [0.01, 1, nan, nan]
    assert column(rows, "account_posts") == [410, 0, nan, nan]
    assert column(rows, "verified") == [1, 0, nan, nan]


def test_engagement_adds_up_the_reactions_that_are_known(measured):
    reactions = [Engagement(1, 39, 2), Engagement(0, 0, 0), Engagement(-1, 4), Engagement(-1)]
    rows = measured([Post(f"p{n}", engagement=each) for n, each in enumerate(reactions)])
    assert column(rows, "engagement") == [42, 0, 4, nan]
    assert column(rows, "shares_per_like") == [20, 1, nan, nan]
