"""Each alert fires and stays quiet when it should, according to promtool."""

from itertools import accumulate
from typing import NamedTuple

import pytest

from tests.ops.files import ALERTS, RULES, write_yaml
from tests.support.tools import run_tool

pytestmark = pytest.mark.ops


class Case(NamedTuple):
    """Series of one value a step; the alert is looked at after the last. `_` is no sample."""

    alert: str
    when: str
    series: dict[str, list]
    step_minutes: int = 1


def event(kind, outcome):
    return f'pamas_events_total{{kind="{kind}", outcome="{outcome}"}}'


def counter(*spans):
    """From (steps, increase a step) pairs."""
    return [0, *accumulate(increase for steps, increase in spans for _ in range(steps))]


def verdicts(flags_before, flags_now, passes):
    return {
        'pamas_verdicts_total{action="flag"}': counter((120, flags_before), (25, flags_now)),
        'pamas_verdicts_total{action="pass"}': counter((120, passes[0]), (25, passes[1])),
    }


def judged_flags(confirmed, cleared):
    """An hour's, for the last 7 hours, after two days with 90% confirmed."""
    return {
        event("flag", "confirmed"): counter((48, 90), (7, confirmed)),
        event("flag", "cleared"): counter((48, 10), (7, cleared)),
    }


def labels(*spans):
    return {event("label", "truthful"): counter(*spans)}


def held_back(held, of):
    return {event("example", "held_back"): counter((90, held))} | labels((90, of))


def unmatched(count, of, sheds):
    late = {event("label", "before_post"): counter((90, count)), OVER: [0] + [sheds] * 90}
    return late | labels((90, of - count))


UP, LAG, READ = 'up{job="pamas"}', "pamas_lag_records", "pamas_records_total"
OWNED = "pamas_partitions"
STATE, MOVED = (f'pamas_state_bytes{{partition="0", instance="{name}"}}' for name in "ab")
DEAD, EXPIRED = event("record", "dead_letter"), event("record", "expired")
OVER = event("state", "over_limit")
GONE = [9] * 5 + ["stale"] + ["_"] * 25

FIRING = [
    Case("PamasWorkerDown", "a worker is silent", {UP: [1] + [0] * 10}),
    Case("PamasWorkerDown", "there is no worker", {'up{job="other"}': [1] * 10}),
    Case("PamasPartitionUnowned", "one is dropped", {STATE: GONE, OWNED: [5] * 31}),
    Case("PamasPartitionUnowned", "none was ever taken up", {OWNED: [0] * 20}),
    Case("PamasStalled", "reading stops", {LAG: [9] * 21, READ: counter((5, 9), (15, 0))}),
    Case("PamasStalled", "reading never starts", {LAG: [9] * 10}),
    Case("PamasLagging", "lag lasts", {LAG: [60_000] * 20}),
    Case("PamasStateOverLimit", "sweeps find it over", {OVER: counter((30, 1))}),
    Case("PamasLabelsTooLate", "a third miss their posts", unmatched(3, of=9, sheds=1)),
    Case("PamasDeadLetters", "one comes", {DEAD: [0] * 90 + [1] * 5}),
    Case("PamasDeadLetters", "one precedes the first scrape", {DEAD: [1] * 5}),
    Case("PamasRecordsExpired", "some expire", {EXPIRED: [0] * 90 + [70] * 5}),
    Case("PamasRecordsExpired", "they precede the first scrape", {EXPIRED: [70] * 5}),
    Case("PamasFlagRateJumped", "the share rises tenfold", verdicts(2, 20, (198, 180))),
    Case("PamasPrecisionFalling", "half are cleared", judged_flags(50, 50), 60),
    Case("PamasLabelsDryingUp", "they dwindle", labels((168, 100), (27, 5)), 60),
    Case("PamasLabelsHeldBack", "half are held back", held_back(5, of=10)),
]
QUIET = [
    Case("PamasWorkerDown", "a worker restarts", {UP: [1] * 10 + [0] * 3}),
    Case("PamasPartitionUnowned", "one moves", {STATE: GONE, MOVED: ["_"] * 10 + [9] * 21}),
    Case("PamasStalled", "the feed is quiet", {LAG: [0] * 21, READ: counter((5, 9), (15, 0))}),
    Case("PamasStalled", "it is behind but reads", {LAG: [9] * 21, READ: counter((20, 9))}),
    Case("PamasLagging", "a burst comes", {LAG: [100] * 20 + [60_000] * 10}),
    Case("PamasStateOverLimit", "it has shrunk", {OVER: counter((30, 1), (70, 0))}),
    Case("PamasLabelsTooLate", "few miss their posts", unmatched(3, of=100, sheds=1)),
    Case("PamasLabelsTooLate", "nothing has been shed", unmatched(3, of=9, sheds=0)),
    Case("PamasDeadLetters", "the last is old", {DEAD: [0] + [1] * 70}),
    Case("PamasDeadLetters", "a worker is new", {DEAD: [0] * 5}),
    Case("PamasRecordsExpired", "the loss is old", {EXPIRED: [70] * 70}),
    Case("PamasFlagRateJumped", "all traffic rises tenfold", verdicts(2, 20, (198, 1980))),
    Case("PamasFlagRateJumped", "flags are few", verdicts(0, 1, (10, 10))),
    Case("PamasPrecisionFalling", "it dips a little", judged_flags(80, 20), 60),
    Case("PamasPrecisionFalling", "few are labelled", judged_flags(0, 5), 60),
    Case("PamasLabelsDryingUp", "they pause for a night", labels((168, 100), (14, 0)), 60),
    Case("PamasLabelsDryingUp", "there never were many", labels((20, 1), (30, 0)), 60),
    Case("PamasLabelsHeldBack", "a small share is held back", held_back(5, of=100)),
]


def name(case):
    return f"{case.alert} when {case.when}"


def promtool_test(case, firing, folder):
    step, steps = f"{case.step_minutes}m", max(map(len, case.series.values())) - 1
    check = {
        "expr": f'count(ALERTS{{alertname="{case.alert}", alertstate="firing"}}) or vector(0)',
        "eval_time": f"{steps * case.step_minutes}m",
        "exp_samples": [{"labels": "{}", "value": firing}],
    }
    series = [{"series": k, "values": " ".join(map(str, v))} for k, v in case.series.items()]
    test = {
        "rule_files": [str(write_yaml(folder / "rules.yaml", RULES))],
        "evaluation_interval": step,
        "tests": [{"interval": step, "input_series": series, "promql_expr_test": [check]}],
    }
    return run_tool("promtool", "test", "rules", write_yaml(folder / "test.yaml", test))


def test_promtool_accepts_every_rule(tmp_path):
    result = run_tool("promtool", "check", "rules", write_yaml(tmp_path / "rules.yaml", RULES))
    assert f"SUCCESS: {len(ALERTS)} rules found" in result.stdout, result.stderr


def test_every_alert_has_cases_of_both_kinds():
    assert {case.alert for case in FIRING} == {case.alert for case in QUIET} == set(ALERTS)


@pytest.mark.parametrize("case", FIRING, ids=name)
def test_an_alert_fires(case, tmp_path):
    result = promtool_test(case, 1, tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("case", QUIET, ids=name)
def test_an_alert_stays_quiet(case, tmp_path):
    result = promtool_test(case, 0, tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
