from html.parser import HTMLParser
from pathlib import Path

import pytest

from pamas import Post
from pamas.evaluation.run import Outcome, by_author
from pamas.evaluation.synthetic import generate
from tests.support.feeds import opposite, write_lines


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


def figures(pamas, *options, test="test.jsonl"):
    [record] = pamas("evaluate", "train.jsonl", test, "--json", *options).records
    return record


def test_it_measures_the_test_posts(pamas):
    result = figures(pamas, "--delay", 50)
    assert (result["mode"], result["delay"], result["posts"]) == ("delayed", 50, 300)
    assert result["auc"] > 0.95
    assert result["deceptive"] == Path("test.jsonl").read_text().count('"deceptive"')


def test_a_frozen_run_never_learns_the_test_labels(pamas):
    rows = list(generate(900))[600:]
    write_lines(Path("wrong.jsonl"), [post | {"label": opposite(label)} for post, label in rows])
    right, wrong = figures(pamas, "--frozen"), figures(pamas, "--frozen", test="wrong.jsonl")
    assert wrong["flagged"] == right["flagged"]
    assert wrong["auc"] == pytest.approx(1 - right["auc"])


def test_each_author_is_judged_by_their_last_verdict(pamas):
    def outcome(author, deceptive, verdict):
        return Outcome(Post(verdict, author), deceptive, verdict)

    outcomes = [outcome("a", True, "1"), outcome("b", False, "2"), outcome("a", False, "3")]
    judged = by_author([*outcomes, outcome(None, True, "4")])
    assert [(each.deceptive, each.verdict) for each in judged] == [(True, "3"), (False, "2")]
    authors = {post["author_id"] for post, _ in list(generate(900))[600:]}
    assert figures(pamas, "--by", "author")["authors"] == len(authors)


def test_files_that_share_ids_are_refused(pamas):
    result = pamas("evaluate", "train.jsonl", "train.jsonl")
    assert (result.status, "ids must be unique" in result.err) == (2, True)


def test_the_report_is_self_contained_and_keeps_post_text_as_text(pamas):
    hostile = '</td><script>alert(1)</script><img src="x" onerror="alert(2)"> {{ 7 * 7 }}'
    rows = [post | {"label": label} for post, label in list(generate(900))[600:]]
    honest = next(row for row in rows if row["label"] == "truthful")
    honest |= {"id": "<b>x</b>", "title": hostile, "label": "deceptive"}
    write_lines(Path("test.jsonl"), rows)
    figures(pamas, "--report", "report.html", "--base-rate", 0.005)
    page = Page("report.html")
    assert hostile in page.text
    assert not page.tags & {"script", "img", "link", "b"}
    assert not page.attributes & {"src", "href", "onerror"}
    for part in ("against recall", "Calibration", "Learning curve", "Trust in auditors", "If 0.5%"):
        assert part in page.text


def test_a_test_file_of_one_class_still_gets_figures_and_a_report(pamas):
    write_lines(Path("test.jsonl"), [{"id": "only", "label": "truthful"}])
    assert figures(pamas, "--report", "report.html")["auc"] is None
    assert "needs both classes" in Page("report.html").text


def test_one_file_is_measured_on_its_last_third(pamas):
    Path("all.jsonl").write_text(Path("train.jsonl").read_text() + Path("test.jsonl").read_text())
    result = pamas("evaluate", "all.jsonl", "--json")
    assert result.records == [figures(pamas)]
    assert "last 300 posts of 900" in result.err
    assert "both TRAIN and TEST" in pamas("evaluate", "all.jsonl", "--review", "debate").err
