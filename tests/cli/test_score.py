import re
from pathlib import Path

import orjson

from pamas.evaluation.synthetic import generate
from pamas.records import Verdict
from tests.support.feeds import first_verdicts, opposite, write_lines


def test_score_ignores_a_posts_own_label(pamas):
    rows = list(generate(600))
    write_lines(Path("bare.jsonl"), [post for post, _ in rows])
    write_lines(Path("wrong.jsonl"), [post | {"label": opposite(label)} for post, label in rows])
    true, bare, wrong = (pamas("score", f"{name}.jsonl") for name in ("train", "bare", "wrong"))
    assert true == bare == wrong
    assert (true.status, len(first_verdicts(true.records))) == (0, 600)
    assert true.records[0].keys() == Verdict.__required_keys__


def test_flags_only_prints_the_same_flags_and_retractions_and_no_pass(pamas):
    records = []
    for post, label in generate(600):
        records += [post, {"post_id": post["id"], "label": label}]
    write_lines(Path("feed.jsonl"), records)
    everything, flags = pamas("score", "feed.jsonl"), pamas("score", "feed.jsonl", "--flags-only")
    assert flags.records == [each for each in everything.records if each["action"] != "pass"]
    assert {each["action"] for each in flags.records} == {"flag", "retract"}
    assert flags.err == everything.err


def test_a_bad_line_is_reported_and_the_rest_is_scored(pamas):
    Path("feed.jsonl").write_text('{"id": "a"}\n{"text": "no id"}\n{"id": "b"}\n')
    result = pamas("score", "feed.jsonl")
    assert result.status == 1
    assert [verdict["post_id"] for verdict in result.records] == ["a", "b"]
    assert "feed.jsonl:2: " in result.err


def test_state_carries_over_to_the_next_run(pamas):
    pamas("score", "test.jsonl", "--state", "kept")
    assert "began with them: 300" in pamas("score", "test.jsonl", "--state", "kept").err
    assert len(first_verdicts(pamas("score", "train.jsonl", "--state", "kept").records)) == 600
    again = pamas("score", "test.jsonl", "--state", "kept")
    assert not again.records
    assert "seen before: 300" in again.err


def test_the_demo_flags_planted_posts_and_says_that_they_are_synthetic(pamas):
    result = pamas("demo", "--posts", 1000)
    assert result.status == 0
    assert "synthetic" in result.out
    assert "(planted)\nFLAG" in result.out
    *_, planted, caught, _ = next(s for s in result.out.splitlines() if "801 to" in s).split()
    assert int(caught) >= 0.8 * int(planted) > 0
    trust = next(s for s in result.out.splitlines() if "auditor wording" in s).split()[2:]
    assert float(trust[0]) == 0.5 < float(trust[-1])
    assert result.out.count("SUSPECTED") == 1
    assert re.search(r"FLAG +\d+%  plant-0 .*Part of campaign", result.out)


def test_the_demo_feed_can_be_scored(pamas):
    Path("feed.jsonl").write_text(pamas("demo", "--feed", "--posts", 300).out)
    assert "label" in orjson.loads(Path("feed.jsonl").read_text().splitlines()[-1])
    assert pamas("score", "feed.jsonl").status == 0


def test_the_demos_campaign_is_caught_after_its_feed(pamas):
    parts = [pamas("demo", part, "--posts", 300).out for part in ("--feed", "--campaign")]
    Path("feed.jsonl").write_text("".join(parts))
    flagged = {v["post_id"] for v in pamas("score", "feed.jsonl").records if v["action"] == "flag"}
    assert flagged > {orjson.loads(line)["id"] for line in parts[1].splitlines()} != set()


def test_score_says_when_it_has_learned_nothing(pamas):
    assert "`pamas train` learns" in pamas("score", "test.jsonl").err
    pamas("train", "train.jsonl")
    assert "only a ranking" not in pamas("score", "test.jsonl", "--model", "model.pamas").err
