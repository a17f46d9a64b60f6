"""Compares what came out, and the tables, with what was expected."""

import json
from collections import Counter, defaultdict

from pamas.engine.campaigns.tables import CROWDS
from pamas.state.blocks import POSTS
from pamas.state.examples import EXAMPLES, RECEIPTS
from pamas.state.profiles import AUTHORS, ITEMS
from tests.support.campaigns import flagged
from tests.support.stored import profiles


class Ledger:
    """Prints each comparison, and keeps the names of those that differ."""

    def __init__(self):
        self.differences = []
        print(f"{'':44}{'expected':>10}{'found':>10}{'differ':>8}")

    def compare(self, what, expected, found):
        """Numbers, or dictionaries that must have the same items."""
        if isinstance(expected, int):
            differ = abs(expected - found)
        else:
            keys = expected.keys() | found.keys()
            differ = sum(expected.get(key) != found.get(key) for key in keys)
            expected, found = (
                each.total() if isinstance(each, Counter) else len(each)
                for each in (expected, found)
            )
        print(f"{what:44}{expected:>10,}{found:>10,}{differ:>8,}", flush=True)
        if differ:
            self.differences.append(what)


def check_verdicts(ledger, expected, lines):
    """A verdict may come again, but only under the same id and with the same content."""
    contents, revisions = defaultdict(set), defaultdict(dict)
    for line in lines:
        verdict = json.loads(line)
        contents[verdict["id"]].add(hash(line))
        revisions[verdict["post_id"]][verdict["revision"]] = verdict["verdict"]
    whole = {i: True for i, found in revisions.items() if set(found) == set(range(len(found)))}
    last = {i: revisions[i][max(revisions[i])] for i in expected.labels if i in revisions}
    ledger.compare("posts with revisions from 0 on", dict.fromkeys(expected.posts, True), whole)
    ledger.compare("contents of verdict ids", len(contents), sum(map(len, contents.values())))
    ledger.compare("labels that stand as the last verdict", expected.labels, last)
    print(f"verdicts delivered again: {len(lines) - len(contents):,}")


def check_tables(ledger, expected, entries):
    """`entries` are the raw keys and values of all partitions."""
    for name, table, field in (("author", AUTHORS, "author_id"), ("item", ITEMS, "item_id")):
        stored = profiles(table, entries).items()
        found = Counter({(key, kind): n for key, counts in stored for kind, n in counts.items()})
        ledger.compare(f"posts and labels counted by {name}", expected.counts(field), +found)
    judged = {post_id: True for post_id, entry in POSTS.among(entries) if entry.case}
    ledger.compare("posts on file", dict.fromkeys(expected.posts, True), judged)
    deceptive = {post_id: label == "deceptive" for post_id, label in expected.labels.items()}
    receipts = {post_id: receipt.deceptive for post_id, receipt in RECEIPTS.among(entries)}
    ledger.compare("labels taken by the trainer", deceptive, receipts)
    examples = Counter((each.key, each.deceptive) for _, each in EXAMPLES.among(entries))
    ledger.compare("examples in its log", Counter(deceptive.items()), examples)


def check_campaigns(ledger, expected, lines, entries):
    """Which members are flagged depends on the model of the moment; who they are does not."""
    plots, planted = expected.plots, Counter(expected.plots.values())
    cases = {i: entry.case for i, entry in POSTS.among(entries) if i in plots and entry.case}
    members = {i: case.membership.campaign_id for i, case in cases.items() if case.membership}
    ledger.compare("planted posts in a campaign", plots, {i: plots[i] for i in members})
    found = {(plots[i], name) for i, name in members.items()}
    ledger.compare("campaigns of those", Counter(set(planted)), Counter(plot for plot, _ in found))
    sizes = {name: crowd.posts for name, crowd in CROWDS.among(entries)}
    counted = Counter({plot: sizes.get(name, 0) for plot, name in found})
    ledger.compare("posts counted by those campaigns", planted, counted)
    on_file = Counter(i for i, case in cases.items() if case.stands_flagged)
    published = flagged([json.loads(line) for line in lines if b'"plot' in line], "plot")
    ledger.compare("their standing flags, against the tables", on_file, Counter(published))
