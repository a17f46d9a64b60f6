import pytest
from msgspec.structs import replace

from pamas import Post
from pamas.review.distillation.examples import Archived, Review, digest_of, split
from pamas.review.distillation.run import calibrate, contest
from tests.review.student import tiny

TAUGHT, HELD_BACK = (part[0].post for part in split(tiny.labelled(50), "post"))


def copies(*known, post=TAUGHT):
    return [Archived(Post(f"c{n}", text=post.text), *each) for n, each in enumerate(known)]


def lessons(archive, form="post"):
    return [(each.deceptive, each.is_human) for each in split(archive, form).taught]


def test_a_human_label_outranks_any_number_of_reviews():
    fake = Review("debate/disinformation/m", True, "refuted")
    assert lessons(copies((None, fake), (None, fake))) == [(True, False)]
    assert lessons(copies((None, fake), (None, fake), (False, fake))) == [(False, True)]
    assert lessons(copies((None, fake), (False, None)), "paper") == [(False, True)]


def test_a_tie_or_an_uncertain_review_teaches_nothing():
    assert lessons(copies((True,), (False,))) == []
    assert lessons(copies((None, Review("evidence/x/m", None, "unsure")))) == []


@pytest.mark.parametrize("form", ["post", "paper"])
@pytest.mark.parametrize("name", ["student/disinformation/ab", "evidence/x/m+student-ab"])
def test_a_students_finding_is_never_a_pseudo_label(name, form):
    assert lessons(copies((None, Review(name, True, "refuted"))), form) == []


def test_the_paper_form_learns_an_uncertain_panels_reasons_from_a_human_label():
    [example] = split(copies((True, Review("evidence/x/m", None, "why", "photo"))), "paper").taught
    assert example.inputs[1:] == ("photo", "why")
    assert lessons(copies((True,)), "paper") == []
    assert lessons(copies((True, Review("student/x/ab", True, "why"))), "paper") == []


def test_a_pseudo_label_on_a_held_back_text_is_neither_taught_nor_tested_on():
    assert split(copies((None, Review("debate/x/m", True)), post=HELD_BACK), "post") == ([], [])


def test_the_split_follows_the_text_alone():
    archive = tiny.labelled(300)
    shouted = [
        replace(each, post=Post(f"again{n}", text=f" {each.post.text.upper()}\n"))
        for n, each in enumerate(archive)
    ]
    first, later = split(archive, "post"), split(tiny.labelled(600) + shouted, "post")
    assert {each.digest for each in first.held_back} < {each.digest for each in later.held_back}
    assert sum(map(len, later)) == 600
    assert digest_of(Post("p", text="Hello")) == "46fb7408d4f285228f4af516ea25851b"


def test_the_fast_path_is_met_where_its_verdicts_are_on_record():
    archive = tiny.labelled(900)
    archive[:600] = [replace(each, flagged=each.deceptive) for each in archive[:600]]
    examples = split(archive, "post")
    truth = [each.deceptive for each in examples.held_back]
    commoner, fast = contest(truth, examples, "post", None)
    assert (commoner.is_won, commoner.labels) == (True, len(truth))
    assert (fast.rival, fast.is_won) == ("the fast path", False)
    assert 30 <= fast.labels < len(truth)


def test_calibration_brings_confidence_down_to_the_accuracy():
    truth = [True] * 900 + [False] * 100 + [False] * 900 + [True] * 100
    assert 8 * calibrate(truth, [8] * 1000 + [-8] * 1000) == pytest.approx(2.197, abs=0.05)
