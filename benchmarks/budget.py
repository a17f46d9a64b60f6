"""How closely each day keeps to a budget of decisions, and how many of its best posts are shown."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.data import read_set
from benchmarks.printing import table
from pamas import Replay, Settings
from pamas.records import DAY
from tests.support.scored_feeds import SHAPES, candidates, daily, feed, share_of_best, spend

BUDGETS = {"honeypot-tweets": 200, "mediaeval-tweets": 200, "yelp-chi": 20, "spamassassin": 20}
# Days with fewer posts than this for each decision leave little to choose.
BUSY = 1.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    data = parser.parse_args().data
    headings = ["Feed", "Decisions a day", "Best 200 shown", "With 6 partitions", "Best 200 shown"]
    table("Generated scores", [*headings, "Flags a day at 6 an hour"], map(generated, SHAPES))
    headings = ["Set", "Budget", "Busy days", "Within 20%", "Decisions a day", "Best shown"]
    table("Dated sets, without labels", headings, (dated(data / x, BUDGETS[x]) for x in BUDGETS))


def generated(shape: str) -> Iterator[str]:
    yield shape
    every = candidates(posts := feed(shape, seed=1))
    for partitions in (1, 6):
        shown = spend(every, partitions).shown
        yield span(daily(posts, shown))
        yield "–" if shape == "ties" else f"{share_of_best(posts, shown).mean():.2f}"
    yield span(daily(posts, spend(every, 6, flags_per_hour=6).flagged))


def dated(folder: Path, budget: int) -> list[object]:
    posts = [post for rows in read_set(folder) for post, _ in rows if post.created_at]
    with Replay(Settings(cut={"decisions_per_day": budget})) as engine:
        first = {each["post_id"]: each for each in engine.run(posts) if not each["revision"]}
    days = np.array([post.created_at // DAY for post in posts])
    scores = np.array([first[post.id]["probability"] for post in posts])
    shown = np.array([first[x.id]["action"] == "flag" or first[x.id]["audit"] for x in posts])
    every = (np.flatnonzero(days == day) for day in np.unique(days))
    busy = [rows for rows in every if len(rows) >= BUSY * budget]
    counts = np.array([shown[rows].sum() for rows in busy])
    best = np.mean([shown[rows[np.argsort(-scores[rows])[:budget]]].mean() for rows in busy])
    within = int((abs(counts - budget) <= 0.2 * budget).sum())
    return [folder.name, budget, len(busy), within, span(counts), f"{best:.2f}"]


def span(counts: np.ndarray) -> str:
    return f"{counts.min()}–{counts.max()}"


if __name__ == "__main__":
    main()
