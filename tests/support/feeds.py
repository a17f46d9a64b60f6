"""Synthetic feeds, and short ways to run them."""

from functools import cache

import orjson
from sklearn.metrics import roc_auc_score

from pamas import Label, Replay, Settings, parse_event
from pamas.evaluation.synthetic import generate
from pamas.feeds.delayed_labels import with_delayed_labels


@cache
def shop(posts, seed=0):
    """(post, label) rows of the demo's feed."""
    return [(parse_event(orjson.dumps(post)), label) for post, label in generate(posts, seed)]


def labelled(rows, delay=20, source=None):
    events = with_delayed_labels(rows, delay)
    return [Label(e.post_id, e.label, source) if isinstance(e, Label) else e for e in events]


def posts_of(rows):
    return [post for post, _ in rows]


def opposite(label):
    return "truthful" if label == "deceptive" else "deceptive"


def flipped(rows):
    return [(post, opposite(label)) for post, label in rows]


def replay(events, batch_size=1000, state=None, **settings):
    with Replay(Settings(**settings), state) as engine:
        return list(engine.run(events, batch_size))


def first_verdicts(verdicts):
    return [verdict for verdict in verdicts if not verdict["revision"]]


def auc_on(engine, rows):
    scores = [verdict["probability"] for verdict in first_verdicts(engine.run(posts_of(rows)))]
    return roc_auc_score([label == "deceptive" for _, label in rows], scores)


def write_lines(path, records):
    path.write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))
    return path
