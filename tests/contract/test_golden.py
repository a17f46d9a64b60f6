"""A fixed feed gives the recorded verdicts and features."""

import json

import pytest

from tests.contract.commands import pamas
from tests.contract.differences import assert_same
from tests.contract.recording import EXPLAINED, FEED, FOLDER, VERDICTS, explained, read, verdicts_on

ADVICE = "If that is intended, record again: python -m tests.contract"
# Another CPU may round the last printed place the other way; `explain` prints only four.
VERDICT_TOLERANCE, EXPLAIN_TOLERANCE = 1e-4, 2e-4


def assert_golden(verdicts):
    recorded = read(VERDICTS)
    expected, found = ({each["id"]: each for each in run} for run in (recorded, verdicts))
    assert_same(expected, found, VERDICT_TOLERANCE, ADVICE)
    assert [each["id"] for each in verdicts] == list(expected), "repeated, or in another order"


@pytest.mark.parametrize("batch_size", [1, 37, 1000])
def test_verdicts_are_the_recorded_ones(batch_size):
    assert_golden(verdicts_on(read(FEED), batch_size=batch_size))


def test_verdicts_are_the_same_when_the_state_is_closed_and_opened(tmp_path):
    feed = read(FEED)
    parts = [feed[start : start + 55] for start in range(0, len(feed), 55)]
    assert_golden([verdict for part in parts for verdict in verdicts_on(part, tmp_path)])


def test_the_command_prints_the_recorded_verdicts(tmp_path):
    printed = pamas("score", FOLDER / FEED, "--state", tmp_path)
    assert_golden([json.loads(line) for line in printed.splitlines()])


def test_features_and_votes_are_the_recorded_ones(tmp_path):
    verdicts_on(read(FEED), tmp_path)
    expected = {each["post_id"]: each for each in read(EXPLAINED)}
    found = {post_id: explained(post_id, tmp_path) for post_id in expected}
    assert_same(expected, found, EXPLAIN_TOLERANCE, ADVICE)


def test_the_recording_covers_every_cause_but_review():
    """So that recording again cannot quietly accept the loss of a whole feature."""
    verdicts = read(VERDICTS)
    assert {(each["cause"], each["action"]) for each in verdicts} >= {
        *(("post", "flag"), ("post", "pass"), ("campaign", "flag")),
        *((cause, action) for cause in ("label", "copy", "edit") for action in ("flag", "retract")),
        *(("delete", "retract"), ("erase", "retract")),
    }
    for field in ("calibrated", "audit"):
        assert {each[field] for each in verdicts} == {False, True}
