import csv
from pathlib import Path
from random import Random

import msgspec
import pytest

from pamas.cli.verdict_styles import Style, printer
from tests.support.campaigns import by_time, campaign, chatter, flagged, group
from tests.support.feeds import write_lines
from tests.support.schemas import violations

STATE = "--state", "kept"


@pytest.fixture
def scored(pamas):
    """A folder with one campaign and one harmless crowd."""
    plot = [msgspec.structs.replace(x, text=f"{x.text} \x1b\x9b[/]") for x in campaign()]
    wishes = group(
        "wish",
        ["Happy new year, wishing everyone health, peace and happiness"] * 30,
        Random(0),
        fresh=0.05,
    )
    write_lines(Path("feed.jsonl"), msgspec.to_builtins(by_time(plot, wishes, chatter(100))))
    return pamas("score", "feed.jsonl", *STATE)


@pytest.fixture
def name(pamas, scored):
    [item] = pamas("campaigns", "--json", *STATE).records
    return item["campaign_id"]


def test_the_list_has_one_item_for_a_campaign_and_crowds_only_if_asked(pamas, scored, name):
    assert "Campaigns suspected: 1;" in scored.err
    listed = pamas("campaigns", *STATE).out
    assert listed.count(name) == listed.count("SUSPECTED") == 1
    assert "50 posts with near-identical text" in listed
    items = pamas("campaigns", "--all", "--json", *STATE).records
    assert [(x["status"], x["posts"]) for x in items] == [("suspected", 50), ("harmless", 30)]
    assert violations("campaign", items) == []
    first = pamas("campaigns", "--all", "--json", "--limit", 1, *STATE)
    assert first.records == items[:1]
    assert "1 of 2" in first.err


def test_show_gives_the_posts_texts_and_keeps_them_text(pamas, name):
    shown = pamas("campaigns", "show", name, *STATE).out
    assert "Posts, 5 of 50" in shown
    assert shown.count(r"\x1b\x9b[/]") == 5
    result = pamas("campaigns", "show", name, "--limit", 100, "--json", *STATE)
    assert result.out.strip().isprintable()
    members = {(x["post_id"], x["action"], x["text"][:-6]) for x in result.records[0]["members"]}
    assert members == {(post.id, "flag", post.text) for post in campaign()}
    assert f"Campaign: {name}" in pamas("explain", "plot-0", *STATE).out


def test_one_label_clears_all_and_can_be_withdrawn(pamas, scored, name):
    def label(*words):
        return pamas("campaigns", "label", name, *words, "--source", "desk", *STATE)

    cleared = label("truthful")
    assert [verdict["action"] for verdict in cleared.records] == ["retract"] * 50
    assert "Verdicts revised: 50" in cleared.err
    assert "No campaigns" in pamas("campaigns", *STATE).err
    assert "TRUTHFUL" in pamas("campaigns", "--all", *STATE).out
    assert "changes nothing" in label("truthful").err
    assert flagged(label("withdraw").records) == flagged(scored.records, "plot")
    pamas("labels", "revoke", "desk", *STATE)
    refused = label("truthful")
    assert (refused.status, refused.out) == (2, "")
    assert "is revoked" in refused.err


def test_a_mistaken_command_is_refused(pamas, name):
    for arguments, cause in [
        (["show", "c0", *STATE], 'no campaign "c0"'),
        (["label", "c0", "truthful", *STATE], 'no campaign "c0"'),
        (["label", " ", "truthful", *STATE], "1 to 512 characters"),
        (["label", name, "spam", *STATE], "withdraw"),
        ([*STATE, "label", name, "truthful"], "give the options after"),
        (["--state", "nowhere"], "is not a folder"),
    ]:
        result = pamas("campaigns", *arguments)
        assert (result.status, result.out) == (2, "")
        assert cause in result.err


def test_score_preview_train_and_evaluate_read_a_label_on_a_campaign(pamas, name):
    labels = [{"campaign_id": each, "label": "truthful"} for each in (name, "c0")]
    write_lines(Path("labels.jsonl"), labels)
    assert "Read: campaign label 2." in pamas("preview", "labels.jsonl").out
    result = pamas("score", "labels.jsonl", *STATE)
    assert (result.status, len(result.records)) == (0, 50)
    assert "their campaign is unknown: 1." in result.err
    trained = pamas("train", "test.jsonl", "labels.jsonl")
    assert trained.status == 0
    assert "their campaign is unknown: 2." in trained.err
    measured = pamas("evaluate", "labels.jsonl", "test.jsonl")
    assert "labels.jsonl:1: expected a post" in measured.err


def test_revisions_by_a_campaign_are_printed_but_not_compared(pamas, scored, name, capsys):
    revisions = [verdict for verdict in scored.records if verdict["cause"] == "campaign"]
    printer(Style.CSV, None)(revisions[0], 0)
    [row] = csv.DictReader(capsys.readouterr().out.splitlines())
    assert (row["cause"], row["campaign_id"]) == ("campaign", name)
    write_lines(Path("all.jsonl"), scored.records)
    write_lines(Path("first.jsonl"), [v for v in scored.records if not v["revision"]])
    [result] = pamas("compare", "all.jsonl", "first.jsonl", "--json").records
    assert (result["compared"], result["surest"]) == (180, [])
