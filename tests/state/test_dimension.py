import pytest

from pamas.records import DAY
from pamas.state.features.dimension import Number


@pytest.mark.parametrize(
    ("unit", "value", "expected"),
    [
        ("seconds", 1, "1 second"),
        ("seconds", 90, "90 seconds"),
        ("seconds", 7200, "2 hours"),
        ("seconds", 1100 * DAY, "3 years"),
        ("share", 0.254, "25%"),
        ("SD", -2.34, "2.3 SD below"),
        ("yes or no", 0, "not verified"),
        ("posts", 1, "1 post"),
        ("posts", 5000, "at least 5,000 posts"),
        ("ratio", 1234.5678, "1,235"),
        ("ratio", 2.345, "2.3"),
        ("ratio", 4 / 901, "0.004"),
        ("ratio", 1 / 50_000, "0.00002"),
        ("-1 to 1", -0.001, "0"),
    ],
)
def test_a_value_is_shown_as_a_moderator_would_say_it(unit, value, expected):
    assert Number("n", unit, "", "", "{}", span=(0, 1), ceiling=5000).show(value) == expected


def test_the_typical_value_is_mentioned_only_where_it_differs():
    links = Number("links", "links", "", "", "the post has {}", span=(0, 8))
    assert links.describe(3, typical="1 link") == "the post has 3 links (typical: 1 link)"
    assert links.describe(1, typical="1 link") == "the post has 1 link"
