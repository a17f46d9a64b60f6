"""`pamas compare` on files."""

import orjson
import pytest
from typer.testing import CliRunner

from pamas import Replay
from pamas.cli import app
from pamas.errors import PamasError
from pamas.evaluation.synthetic import generate
from tests.support.feeds import flipped, labelled, shop, write_lines

COUNTS = ("both_flag", "both_pass", "only_a_flags", "only_b_flags", "unknown_to_a", "unknown_to_b")


def verdict(post_id, probability, **changes):
    action = "flag" if probability > 0.5 else "pass"
    fields = {"post_id": post_id, "revision": 0, "action": action, "probability": probability}
    return fields | {"explanation": f"because {probability}"} | changes


def compare(*arguments):
    return CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def files(tmp_path):
    return lambda a, b: (write_lines(tmp_path / "a", a), write_lines(tmp_path / "b", b))


def counts(*arguments):
    result = orjson.loads(compare(*arguments, "--json"))
    return tuple(result[name] for name in COUNTS)


FULL = [verdict("p1", 0.9), verdict("p2", 0.1), verdict("p3", 0.4), verdict("p4", 0.99)]


def test_first_verdicts_are_compared_and_the_surest_disagreement_comes_first(files):
    other = [verdict("p1", 0.8), verdict("p3", 0.6), verdict("p4", 0.02), verdict("p5", 0.9)]
    paths = files(FULL, [*other, verdict("p1", 0, revision=1, action="retract")])
    assert counts(*paths) == (1, 0, 1, 1, 1, 1)
    assert compare(*paths, "--limit", 1).endswith(
        "p4\n  A flag  99%  because 0.99\n  B pass   2%  because 0.02\n"
    )


def test_among_flags_alone_a_missing_post_is_a_pass(files):
    flags = [verdict("p1", 0.8), verdict("p3", 0.7), verdict("p5", 0.9)]
    flags += [verdict("p2", 1, revision=1, cause="label")]
    assert counts(*files(flags, FULL)) == (1, 1, 1, 1, 0, 1)
    assert "A no flag" in compare(*files(flags, FULL))


def test_a_retraction_whose_flag_has_expired_is_not_taken_for_a_pass(files):
    flags = [verdict("p1", 0.8), verdict("p4", 0, revision=1, action="retract")]
    assert counts(*files(flags, FULL)) == (1, 2, 0, 0, 1, 0)


def test_two_sides_of_flags_alone_cannot_count_their_common_passes(files):
    assert counts(*files(FULL[:1], FULL[3:])) == (0, None, 1, 1, 0, 0)


@pytest.mark.parametrize(
    ("records", "message"), [([], "no first verdicts"), ([{"id": "p1"}], "not a verdict")]
)
def test_a_file_without_verdicts_is_refused(files, records, message):
    with pytest.raises(PamasError, match=message):
        compare(*files(FULL, records))


def test_two_models_judge_one_feed_and_learn_nothing_from_it(tmp_path):
    right, wrong = tmp_path / "right", tmp_path / "wrong"
    for path, rows in ((right, shop(500)), (wrong, flipped(shop(500)))):
        with Replay() as engine:
            list(engine.run(labelled(rows)))
            path.write_bytes(engine.export_model())
    rows = list(generate(300, 1))
    posts = write_lines(tmp_path / "posts", [post for post, _ in rows])
    both_flag, both_pass, only_a, only_b, *_ = counts(right, wrong, "--on", posts)
    assert only_a + only_b > both_flag + both_pass
    assert counts(right, right, "--on", posts)[2:] == (0, 0, 0, 0)

    turns = [(post, {"post_id": post["id"], "label": label}) for post, label in rows]
    taught = write_lines(tmp_path / "taught", [event for turn in turns for event in turn])
    both_flag, both_pass, only_a, only_b, *_ = counts(right, wrong, "--on", taught)
    assert only_a + only_b > both_flag + both_pass
