from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pamas import Post
from pamas.engine.campaigns.ring import LIKENESSES
from pamas.engine.campaigns.sketches import TEXT_BYTES, sketch_texts
from pamas.state.reading.links import Link, without_tracking
from pamas.state.reading.posts import read_posts
from tests.support.campaigns import CLAIM, reworded

THAI = "รัฐบาลประกาศปิดธนาคารทุกแห่งตั้งแต่พรุ่งนี้รีบถอนเงินก่อนจะสายเกินไป"
JAPANESE = "明日から全ての銀行が閉鎖されるので今すぐお金を引き出してください"


def sketch(text):
    sketches = sketch_texts([read_posts([Post("p", text=text)])[0].whole])
    return sketches.words.tobytes() + bytes([sketches.denials[0]]) if sketches.has_words[0] else b""


def shared(one, other):
    first, second = (np.frombuffer(sketch(x)[:TEXT_BYTES], np.uint8) for x in (one, other))
    return int((first == second).sum())


@pytest.mark.parametrize(
    "disguise",
    [
        str.upper,
        lambda x: x.translate(str.maketrans("aeopc", "аеорс")),
        lambda x: x.upper().translate(str.maketrans("ABEKT", "АВЕКТ")),
        lambda x: x.translate(str.maketrans("oie", "013")),
        lambda x: x.replace("e", "e\u200b").replace("o", "o\u00ad"),
        lambda x: x.replace("a", "á").replace("e", "e\u0301"),
        lambda x: "".join(chr(0x1D41A + ord(c) - 97) if c.islower() else c for c in x),
        lambda x: "".join(chr(0xFEE0 + ord(c)) if c.isalpha() else c for c in x),
        lambda x: x.replace(" ", "🔥") + "!!! ❤️",
        lambda x: f"RT @some_one: {x} @else",
        lambda x: f"@ann@my-town.social @bob.bsky.social {x}",
        lambda x: f"https://t.co/abc {x} bit.ly/xyz www.example.org/a?b=c",
    ],
)
def test_a_disguise_changes_nothing(disguise):
    assert sketch(disguise(CLAIM)) == sketch(CLAIM) != b""


def test_reworded_copies_mostly_agree_and_other_texts_do_not():
    least, random = LIKENESSES["text"].least, Random(0)
    assert np.mean([shared(CLAIM, reworded(CLAIM, random)) >= least for _ in range(200)]) > 0.95
    assert shared(CLAIM, "City council says our drinking fountains reopen in spring") < least


@pytest.mark.parametrize("text", [THAI, JAPANESE])
def test_scripts_without_spaces(text):
    assert shared(text, text[:10] + text[14:]) >= LIKENESSES["text"].least > shared(THAI, JAPANESE)


@pytest.mark.parametrize(
    "text", ["", "Happy new year", "@a @b https://t.co/x 🎉", "ha ha ha ha ha ha"]
)
def test_a_short_text_has_no_sketch(text):
    assert sketch(text) == b""


def test_denials_are_counted_wherever_they_stand():
    texts = CLAIM, f"FAKE: {CLAIM}", f"{CLAIM * 20} This is not true, but a hoax."
    assert [sketch(text)[-1] for text in texts] == [0, 1, 2]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text() | st.text("a@:/. 字ก\u200b"), max_size=5))
def test_a_sketch_does_not_depend_on_its_batch(texts):
    texts = [CLAIM * 3, *texts, "three short words"]
    alone = [np.column_stack(sketch_texts([text])) for text in texts]
    assert np.array_equal(np.column_stack(sketch_texts(texts)), np.vstack(alone))


def test_only_tracking_parameters_are_dropped():
    assert (
        without_tracking(Link("x.example", "/p?gclid=1&ref=me&s=20&UTM_Medium=a")) == "x.example/p"
    )
    for query in ("v=abc", "s=shoes", "reference=7", "t=90", "site=a"):
        assert without_tracking(Link("x.example", f"/p?{query}")) == f"x.example/p?{query}"
