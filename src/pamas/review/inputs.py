"""Turns labelled files into the briefs that a review method is measured on."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from pamas.engine.messages import Explain
from pamas.errors import BadRecordError, PamasError
from pamas.feeds.delayed_labels import DEFAULT_DELAY, Row, with_delayed_labels
from pamas.feeds.files import read_records
from pamas.feeds.parsing import load
from pamas.feeds.reader import Reader
from pamas.records import Post
from pamas.replay import Replay
from pamas.review.methods.records import Brief, Task
from pamas.review.methods.replies import QUESTIONS
from pamas.settings import Settings

# A post, and whether its label is the task's word for yes.
Example = tuple[Post, bool]


def read_examples(
    path: Path, task: Task, on_bad_line: Callable[[str], None], settings: Settings | None = None
) -> list[Example]:
    settings, question = settings or Settings(), QUESTIONS[task]
    if task != "disinformation":
        words = {"deceptive": (question.yes,), "truthful": (question.no,)}
        settings = settings.model_copy(update={"labels": settings.labels.model_copy(update=words)})
    reader = Reader(settings)

    def read(record: bytes) -> list[Row]:
        # The reader always knows its own two words, which answer another question.
        label = str(load(record).get("label", question.yes)).strip().lower()
        if task != "disinformation" and label not in (question.yes, question.no):
            raise BadRecordError(f'expected a post labelled "{question.yes}" or "{question.no}"')
        return reader.read_labelled(record)

    records = chain.from_iterable(read_records([path], read, on_bad_line, reader.columns))
    return [(post, label == "deceptive") for rows in records for post, label in rows]


def replayed_briefs(
    train: Sequence[Example], posts: Sequence[Post], settings: Settings
) -> list[Brief]:
    """The posts as the fast path sees them after `train`. Their own labels never get here."""
    seen = {post.id for post, _ in train}
    for post in posts:
        if post.id in seen:
            raise PamasError(f'test post "{post.id}" has the id of an earlier post')
        seen.add(post.id)
    rows: list[Row] = [(post, "deceptive" if yes else "truthful") for post, yes in train]
    briefs = []
    with Replay(settings) as engine:
        deque(engine.run(with_delayed_labels(rows, DEFAULT_DELAY)), maxlen=0)
        engine.release()
        typical, topology = engine.model.norms.typical(), engine.model.topology
        deque(engine.run(posts), maxlen=0)
        for post in posts:
            post_report = engine.ask([Explain(at=0, token=post.id, post_id=post.id)])
            items = tuple(post_report["author_items"])
            briefs.append(Brief(post, post_report["features"], typical, items, topology))
    return briefs
