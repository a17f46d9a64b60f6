import asyncio
import shutil
import subprocess
import sys
from threading import Event

import pytest

from pamas import Post, Replay
from pamas.errors import PamasError
from pamas.review.methods.records import Brief, Experience
from pamas.review.student import MANIFEST, Student, StudentMethod
from tests.support.reviews import review, reviewing


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained[0].folder, tmp_path / "student")


def test_a_student_reviews_with_no_budget_and_abstains_without_words(folder):
    student = Student.load(folder, "post")
    posts = [
        Post("fake", text="w1 miracle w2 w3 w4 w5"),
        Post("real", text="w1 w2 census w3 w4 w5"),
        Post("mute"),
    ]
    with Replay(reviewing(budget_tokens=0, budget_requests=0)) as engine:
        verdicts, done = review(engine, StudentMethod(student), posts)
    reviews = {each["post_id"]: each["review"] for each in verdicts if "review" in each}
    assert {key: each["verdict"] for key, each in reviews.items()} == {
        "fake": "deceptive",
        "real": "truthful",
    }
    assert reviews["fake"]["reviewer"] == f"student/disinformation/{student.name}"
    assert (done["abstained_no_words"], done["tokens"], done["requests"]) == (1, 0, 0)


@pytest.mark.parametrize(("cue", "deceptive"), [("hoax", True), ("census", False)])
def test_the_reason_quotes_the_post_with_the_students_confidence(folder, cue, deceptive):
    text = f"w1 w2 {cue} w3 w4 w5"
    opinion = StudentMethod(Student.load(folder, "post")).opinion(Post("p", text=text))
    assert opinion.decision is deceptive
    assert opinion.confidence > 0.9
    assert f'"{text}" is {opinion.confidence:.0%} likely' in opinion.reason


@pytest.mark.parametrize(
    ("whole", "alone", "reason"),
    [
        (0.7, (0.6, 0.9, 0.2), '"The first sentence." is 90% likely to be from a deceptive post.'),
        (0.3, (0.4, 0.9, 0.2), '"The second sentence." is 80% likely to be from a truthful post.'),
        (0.7, (0.1, 0.5, 0.2), None),
    ],
)
def test_the_reason_is_the_passage_that_agrees_most_with_its_own_score(
    folder, whole, alone, reason
):
    title, first, second = "A plain headline", "The first sentence.", "The second sentence."
    chances = dict(zip((title, first, second), alone, strict=True))
    student = Student.load(folder, "post")
    student.chance = lambda post: whole if post.title else chances[post.text]
    opinion = StudentMethod(student).opinion(Post("p", title=title, text=f"{first} {second}"))
    assert opinion.confidence == pytest.approx(0.7)
    assert opinion.reason == (reason and f"Read alone, {reason}")


def test_a_review_leaves_the_event_loop_free(folder):
    student, loop_ran = Student.load(folder, "post"), Event()
    student.chance = lambda post: float(loop_ran.wait(10))

    async def ask():
        asyncio.get_running_loop().call_soon(loop_ran.set)
        return await StudentMethod(student).review(Brief(Post("p", text="w1")), Experience(), None)

    assert asyncio.run(ask()).decision


def test_serving_imports_no_torch(folder):
    program = (
        "import sys, pathlib, pamas; from pamas.review.student import Student;"
        "Student.load(pathlib.Path(sys.argv[1]), 'post').chance(pamas.Post('p', text='hoax'));"
        "print({'torch', 'transformers', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, folder]) == b"{'onnxruntime'}\n"


@pytest.mark.parametrize(
    ("pattern", "change", "cause"),
    [
        (MANIFEST, None, "there is no student in"),
        (MANIFEST, lambda data: data[:50], "student.json is damaged"),
        (MANIFEST, lambda _: b'{"format": 2}', "has format 2.*upgrade pamas"),
        (MANIFEST, lambda data: data.replace(b'"post"', b'"paper"'), "has the paper form"),
        ("*.onnx", None, "cannot read .*onnx"),
        ("*.onnx", lambda data: data[:-1], "onnx is damaged"),
        ("*.tokenizer.json", lambda _: b"{}", "tokenizer.json is damaged"),
    ],
)
def test_a_bad_folder_is_refused_with_the_cause(folder, pattern, change, cause):
    [path] = folder.glob(pattern)
    if change:
        path.write_bytes(change(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(PamasError, match=cause):
        Student.load(folder, "post")
