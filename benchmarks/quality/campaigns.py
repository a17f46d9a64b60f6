"""What finding campaigns gains on the labelled sets, and what it costs."""

import time
from pathlib import Path
from random import Random
from statistics import median

import psutil
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from benchmarks.data import read_set
from pamas import Post, Replay, Settings
from pamas.feeds.delayed_labels import DEFAULT_DELAY, with_delayed_labels
from tests.support.campaigns import group

SETS = "mediaeval-tweets", "youtube-spam", "yelp-chi", "amazon-spammers"
OFF = Settings(campaigns={"enabled": False})


def gain(folder: Path, on_test: bool = True) -> tuple[float, float, float, int, float | None]:
    """AUC with campaigns off, of first verdicts, and of those that stand when the label comes.

    Then how many posts a campaign flagged that had passed, and the share of them that is deceptive.
    """
    train, test = read_set(folder)
    rows = [*train, *test] if on_test else train
    truth = {
        post.id: label == "deceptive"
        for post, label in (test if on_test else train[len(train) // 2 :])
    }

    def run(settings: Settings) -> tuple[dict, dict]:
        first, standing = {}, {}
        with Replay(settings) as engine:
            for verdict in engine.run(with_delayed_labels(rows, DEFAULT_DELAY)):
                if verdict["post_id"] in truth and verdict["cause"] != "label":
                    first.setdefault(verdict["post_id"], verdict)
                    standing[verdict["post_id"]] = verdict
        return first, standing

    def auc(verdicts: dict) -> float:
        return roc_auc_score(list(truth.values()), [verdicts[x]["probability"] for x in truth])

    (off, _), (first, standing) = run(OFF), run(Settings())
    turned = [x for x in truth if (first[x]["action"], standing[x]["action"]) == ("pass", "flag")]
    right = sum(truth[x] for x in turned) / len(turned) if turned else None
    return auc(off), auc(first), auc(standing), len(turned), right


def rate(posts: list[Post], settings: Settings) -> float:
    """Posts a CPU-second, from a file."""
    with Replay(settings) as engine:
        started = time.process_time()
        for _ in engine.run(posts):
            pass
        return len(posts) / (time.process_time() - started)


def cost(posts: list[Post], pairs: int = 5) -> tuple[float, float, float]:
    """The median rates with campaigns off and on, and of their ratios."""
    rate(posts[:3000], Settings())
    runs = [(rate(posts, OFF), rate(posts, Settings())) for _ in range(pairs)]
    return *map(median, zip(*runs, strict=True)), median(on / off for off, on in runs)


def viral(copies: int = 100_000) -> tuple[float, float, float]:
    """The rates for the second and last tenths of the copies, and the MiB gained between them."""
    text = "Library opens new reading room beside harbour bridge with free concerts every Sunday"
    one, tenth = group("v", [text] * (copies // 10), Random(0), fresh=0.2), copies // 10
    rates, sizes = [], []
    with Replay() as engine:
        for part in range(10):
            posts = [replace(x, id=f"{x.id}-{part}", author_id=f"{x.id}-{part}") for x in one]
            started = time.process_time()
            for _ in engine.run(posts):
                pass
            rates.append(tenth / (time.process_time() - started))
            sizes.append(psutil.Process().memory_info().rss / 2**20)
    return rates[1], rates[-1], sizes[-1] - sizes[1]
