"""`pamas demo`."""

import sys
from collections.abc import Iterator
from datetime import datetime
from itertools import islice, pairwise
from typing import Annotated

import orjson
import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pamas.cli.options import switch
from pamas.cli.terminal import campaign_item, verdict_line
from pamas.evaluation.synthetic import Fields, campaign, generate
from pamas.feeds.parsing import parse_event
from pamas.records import Judgement, Verdict
from pamas.replay import Replay

_DELAY = 100
_PERIODS = 5
_CAMPAIGN_POSTS = 50

Feed = list[tuple[Fields, Judgement]]


def demo(
    posts: Annotated[int, typer.Option(min=100, max=1_000_000, help="The feed's length.")] = 4000,
    seed: Annotated[int, typer.Option(help="Picks another feed.")] = 0,
    feed_only: Annotated[
        bool, switch("--feed", "Print the events instead, for `score` or `send`.")
    ] = False,
    campaign_only: Annotated[
        bool, switch("--campaign", "Print the campaign that follows that feed instead.")
    ] = False,
) -> None:
    """Run a synthetic feed with planted deception through the engine. Needs no broker."""
    feed = list(generate(posts, seed))
    last = datetime.fromisoformat(feed[-1][0]["created_at"]).timestamp()
    plot = list(campaign(_CAMPAIGN_POSTS, last, seed))
    if feed_only:
        sys.stdout.buffer.writelines(b"%b\n" % record for turn in _turns(feed) for record in turn)
    if campaign_only:
        sys.stdout.buffer.writelines(b"%b\n" % orjson.dumps(post) for post in plot)
    if feed_only or campaign_only:
        return

    console = Console(highlight=False)
    console.print(
        f"[bold]A synthetic feed[/]: {posts:,} invented shop reviews, with paid praise, smears and "
        f"link spam planted among them. Each label arrives {_DELAY} posts after its review.\n"
    )
    verdicts: list[Verdict] = []
    turns = _turns(feed)
    with Replay() as engine:
        trust = {0: engine.model.trust()}
        with console.status("Scoring"):
            for period in range(1, _PERIODS + 1):
                end = posts * period // _PERIODS
                records = (record for turn in islice(turns, end - max(trust)) for record in turn)
                verdicts += [v for v in engine.run(map(parse_event, records)) if not v["revision"]]
                trust[end] = engine.model.trust()
        console.print(_detection(feed, verdicts, list(trust)), "", _trust(trust), "")
        _show_flags(console, feed, verdicts)
        _show_campaign(console, engine, plot)
    console.print(
        "These figures describe synthetic data. Measure your own with [bold]pamas evaluate[/]."
    )


def _turns(feed: Feed) -> Iterator[list[bytes]]:
    """Each post, with the label that arrives after it."""
    for number, (post, _) in enumerate(feed):
        turn = [post]
        if number >= _DELAY:
            earlier, label = feed[number - _DELAY]
            turn.append({"post_id": earlier["id"], "label": label, "source": "demo"})
        yield [orjson.dumps(event) for event in turn]


def _table(title: str, first: str, *others: str) -> Table:
    table = Table(first, title=title, title_justify="left", title_style="bold", box=None)
    for heading in others:
        table.add_column(heading, justify="right")
    return table


def _detection(feed: Feed, verdicts: list[Verdict], marks: list[int]) -> Table:
    table = _table("Detection as labels arrive", "posts", "planted", "caught", "false flags")
    for start, end in pairwise(marks):
        planted = {n for n in range(start, end) if feed[n][1] == "deceptive"}
        flagged = {n for n in range(start, end) if verdicts[n]["action"] == "flag"}
        counts = len(planted), len(planted & flagged), len(flagged - planted)
        table.add_row(f"{start + 1:,} to {end:,}", *map(str, counts))
    return table


def _trust(history: dict[int, dict[str, dict[str, float]]]) -> Table:
    table = _table("Trust, by posts seen", "agent", *(f"{mark:,}" for mark in history))
    for level, latest in history[max(history)].items():
        for agent in sorted(latest, key=lambda name: -latest[name]):
            weights = [snapshot[level].get(agent) for snapshot in history.values()]
            if len(set(weights)) > 1:  # an auditor with nothing to see in this feed never moves
                cells = ("no seat" if weight is None else f"{weight:.2f}" for weight in weights)
                table.add_row(f"{level} {agent}", *cells)
    return table


def _show_flags(console: Console, feed: Feed, verdicts: list[Verdict]) -> None:
    console.print("[bold]The last flags[/]")
    flags = [pair for pair in zip(feed, verdicts, strict=True) if pair[1]["action"] == "flag"]
    for (post, label), verdict in flags[-4:]:
        truth = "planted" if label == "deceptive" else "honest"
        console.print(Text(f'{post["rating"]}/5 "{post["text"]}" ({truth})', style="dim"))
        console.print(verdict_line(verdict), end="\n\n")


def _show_campaign(console: Console, engine: Replay, posts: list[Fields]) -> None:
    console.print(
        f"[bold]Then a campaign[/]: {len(posts)} new accounts post once each, unlabelled."
    )
    for post in posts[:2]:
        console.print(Text(f'"{post["text"]}"', style="dim"))
    ids = {post["id"] for post in posts}
    events = (parse_event(orjson.dumps(post)) for post in posts)
    verdicts = [verdict for verdict in engine.run(events) if verdict["post_id"] in ids]
    for item in engine.campaigns():
        if ids.intersection(item["examples"]):
            console.print(campaign_item(item))
    passed = [v["post_id"] for v in verdicts if v["action"] == "pass"]
    standing = {v["post_id"]: v for v in verdicts}
    revised = [standing[each] for each in passed if standing[each]["action"] == "flag"]
    console.print(f"Passed by themselves: {len(passed)}; flagged afterwards: {len(revised)}.")
    for verdict in revised[:1]:
        console.print(verdict_line(verdict))
    console.print()
