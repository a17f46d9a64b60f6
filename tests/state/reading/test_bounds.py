"""Reading takes time in proportion to length. `make bench-reading` has the times."""

import sys

import orjson
import pytest

from pamas import parse_event
from pamas.state.reading.contacts import find_contacts
from pamas.state.reading.links import take_links, take_usual_links
from pamas.state.reading.posts import MOST_FOUND, OTHER_LIMIT, TEXT_LIMIT, read_posts
from pamas.state.reading.respelling import restore_accents, restore_letters, restore_twins
from pamas.state.reading.spacing import close_up
from tests.support.hard_texts import PIECES, WORDS, mixture, of_words, post_full_of, repeated

MAKERS = {
    **{f"words: {x}": lambda size, x=x: of_words(x, size) for x in WORDS},
    **{f"mixture {x}": lambda size, x=x: mixture(size, x) for x in range(30)},
}


def steps_to_read(text):
    """Calls of Python's functions and of built-in ones, which no load on the machine changes."""
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1

    post = post_full_of(text)
    read_posts([post])  # so that tables and caches are filled
    sys.setprofile(count)
    try:
        read_posts([post])
    finally:
        sys.setprofile(None)
    return steps


@pytest.mark.parametrize("name", MAKERS)
def test_the_steps_grow_no_faster_than_the_text(name):
    short, long = (steps_to_read(MAKERS[name](size)) for size in (250, 2000))
    # The shorter text may lack a sign that calls for a closer look.
    assert long < 2 * 8 * max(short, 20_000)


@pytest.mark.timeout(60)
def test_no_pattern_goes_back_over_a_text():
    """Each gets far more than it ever would. One that started over would take many minutes."""
    for piece in PIECES:
        text = repeated(piece, 150_000 // len(piece) ** 2)
        for restore in (restore_accents, restore_letters, restore_twins, close_up):
            assert len(restore(text)) == len(text)
        assert len(take_usual_links(text)[1]) <= len(take_links(text)[1]) <= len(text)
        assert find_contacts(text, signs=~0)[1] <= 1


@pytest.mark.parametrize("seed", range(30))
def test_a_reading_is_bounded_and_does_not_depend_on_its_batch(seed):
    posts = [post_full_of(mixture(size, seed + size)) for size in (7, 300, 40_000 * (seed < 5))]
    together = read_posts(posts)
    assert together == [read_posts([post])[0] for post in posts]
    for reading in together:
        # A short link grows as it becomes "https://".
        assert len(reading.whole) <= 2 * TEXT_LIMIT
        assert max(map(len, (reading.title, reading.attached, reading.bio))) <= 2 * OTHER_LIMIT
        assert len(reading.owners) <= 10 * MOST_FOUND
        assert reading.quote([reading.text[:20]], "text")


@pytest.mark.timeout(60)
def test_a_pile_of_marks_is_read_at_once():
    text = "a" + "\u0301\u0316" * 200_000 + " win"
    [reading] = read_posts([parse_event(orjson.dumps({"id": "p", "text": text}))])
    assert reading.text.endswith(" win")
    assert len(reading.text) < 10
