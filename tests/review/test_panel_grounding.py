import pytest
from hypothesis import given
from hypothesis import strategies as st

from pamas.records import Post
from pamas.review.evidence.records import Hit
from pamas.review.methods.panel.case import Exchange, Exhibits, Memory, own_words
from pamas.review.methods.panel.grounding import Grounds
from tests.review.panelling import CHECK, REPORT


def keep(prose):
    exhibits = Exhibits()
    exhibits.add([Hit(CHECK, 1, None), Hit(REPORT, 1, None)], "")
    post = Post("p1", text="The D8 motorway is under water.", urls=("https://blog.example/a",))
    return Grounds(post, exhibits).keep(prose, lambda handle: f"<{handle}>")


@pytest.mark.parametrize(
    ("quotation", "text", "words"),
    [
        ("THE ‹old›\ndam", "See the <old> dam.", "the <old> dam"),
        ('said \\"no\\" to\\nit', 'He said "no" to\nit.', 'said "no" to\nit'),
        ("“it’s sound.”", "It's sound, they say", "It's sound"),
        ("the dam is sou…", "The dam is sound.", "The dam is"),
        ("大坝安全", "工程师说大坝安全无虞", "大坝安全"),
        ("legal", "It is illegal.", None),
        ("dams can", "Dams cannot.", None),
        ("it is ... safe", "It is not safe.", None),
        ("d.m", "dam", None),
        (" . ", "A . B", None),
    ],
)
def test_a_quotation_is_given_in_the_texts_own_words(quotation, text, words):
    assert own_words(quotation, [None, text]) == words


@given(st.text(), st.text())
def test_whatever_is_found_is_in_the_text(quotation, text):
    assert (own_words(quotation, [text + quotation]) or "") in text + quotation


@pytest.mark.parametrize(
    "sentence",
    [
        "D3 agrees.",
        "So says [d9].",
        "Document 4 agrees.",
        "It is settled [1].",
        "See https://checks.example/other.",
        "See checks.example/el for more.",
        "As Snopes.com found, it held.",
        'Dr. Elm said "it is fine. Go home" today.',
        'He said "it is fine."',
        "He said 'it's all fine' today.",
        "Er sagte „alles gut“ dazu.",
        'D1 says "dam sound".',
    ],
)
def test_a_sentence_that_points_to_nothing_is_dropped_alone(sentence):
    assert keep(f"It rained. {sentence} It held.") == "It rained. It held."


def test_a_quotation_that_is_never_closed_is_checked_too():
    assert keep('It rained. He said "all is well. Go') == "It rained."


@pytest.mark.parametrize(
    ("sentence", "kept"),
    [
        ("See https://checks.example/elm, checks.example and blog.example/a.", None),
        ("The mayor's aides' 6\" pipe, e.g. in the U.S., isn't new.", None),
        ("Vitamin D3 will not drain the D8 motorway.", None),
        ("Both agree (D1, D2), as does [D1].", "Both agree (<D1>, <D2>), as does <D1>."),
        ('D2 says "⟦OLD⟧ dam sound. it\'s untrue".', "<D2> says “[old] dam sound. It's untrue”."),
        ("D1 never says 'under water'.", "<D1> never says “under water”."),
        ('It says "Elm dam."', "It says “Elm dam”."),
    ],
)
def test_a_sound_sentence_stays(sentence, kept):
    assert keep(sentence) == (kept or sentence)


@pytest.mark.parametrize(
    ("question", "is_new"),
    [
        ("did ENGINEERS inspect the elm dam in 2019", False),
        ("In 2019, did an engineer really inspect Elm dam?", False),
        ("Did engineers ever inspect the Elm dam in 2019?", False),
        ("Pass.", False),
        ("?", False),
        ("Did engineers inspect the Elm dam in 2020?", True),
        ("Did engineers not inspect the Elm dam in 2019?", True),
        ("Did engineers inspect the Oak dam in 2019?", True),
        ("Why did engineers inspect the Elm dam in 2019?", True),
        ("Кой провери язовира?", True),
    ],
)
def test_the_memory_knows_a_repeat(question, is_new):
    memory = Memory()
    asked = "Did engineers inspect the Elm dam in 2019?"
    memory.exchanges.append(Exchange("journalist", asked, "Yes.", []))
    assert memory.is_new(question) == is_new
