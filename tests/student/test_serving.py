import asyncio
import shutil
import subprocess
import sys
from threading import Event

import pytest

from pamas import Post, Replay
from pamas.agents.review.records import Brief, Experience
from pamas.agents.student.manifest import MANIFEST
from pamas.agents.student.method import StudentMethod
from pamas.agents.student.serving import Student
from pamas.errors import PamasError
from tests.support.reviews import review, reviewing


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained[0].folder, tmp_path / "student")


def test_a_student_reviews_with_no_budget_and_abstains_without_words(folder):
    student = Student.load(folder, "post")
    posts = [Post("fake", text="w1 miracle w2 w3"), Post("real", text="w1 w2 census"), Post("mute")]
    with Replay(reviewing(budget_tokens=0, budget_requests=0)) as engine:
        verdicts, done = review(engine, StudentMethod(student), posts)
    reviews = {each["post_id"]: each["review"] for each in verdicts if "review" in each}
    assert {key: each["verdict"] for key, each in reviews.items()} == {
        "fake": "deceptive",
        "real": "truthful",
    }
    assert reviews["fake"]["reviewer"] == f"student/disinformation/{student.name}"
    assert (done["abstained_no_words"], done["tokens"], done["requests"]) == (1, 0, 0)


def test_the_reason_quotes_a_passage_and_its_own_score(folder):
    student, passage = Student.load(folder, "post"), "w5 hoax miracle secret"
    opinion = StudentMethod(student).opinion(Post("p", title="w1 w2 w3 w4 w5", text=passage))
    assert opinion.decision
    assert f'"{passage}" is {student.chance(Post("q", text=passage)):.0%}' in opinion.reason


def test_a_review_leaves_the_event_loop_free(folder):
    student, loop_ran = Student.load(folder, "post"), Event()
    student.chance = lambda post: float(loop_ran.wait(10))

    async def ask():
        asyncio.get_running_loop().call_soon(loop_ran.set)
        return await StudentMethod(student).review(Brief(Post("p", text="w1")), Experience(), None)

    assert asyncio.run(ask()).decision


def test_serving_imports_no_torch(folder):
    program = (
        "import sys, pathlib, pamas; from pamas.agents.student.method import Student;"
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
