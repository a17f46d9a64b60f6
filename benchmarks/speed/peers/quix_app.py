"""Quix Streams, as its manual has it. Arguments: BROKERS NAME PARTITIONS FOLDER."""

import sys
from functools import partial
from operator import itemgetter
from pathlib import Path

from quixstreams import Application, State
from quixstreams.models import TopicConfig

from benchmarks.speed.peers.counters import count
from benchmarks.speed.peers.model import Model
from benchmarks.speed.peers.progress import shared_count

brokers, name, partitions, folder = sys.argv[1:]
model, finished = Model(), shared_count(Path(folder))

app = Application(
    brokers,
    consumer_group=name,
    auto_offset_reset="earliest",
    state_dir=f"{folder}/state",
    loglevel="WARNING",
    producer_extra_config={"compression.type": "snappy", "linger.ms": 10},
)
posts, labels, flagged, by_item = (
    app.topic(f"{name}-{each}", key_serializer="str", config=TopicConfig(int(partitions), 1))
    for each in ("posts", "labels", "flagged", "by-item")
)


def update_profile(subject: str, event: dict, state: State) -> None:
    state.set("profile", count(state.get("profile"), event, subject))


def judge(post: dict) -> list[dict]:
    """Its flag, and its label if that came first."""
    verdict = model.judge(post)
    outputs = [verdict | post["counters"]] if verdict["action"] == "flag" else []
    if label := model.early_labels.pop(post["id"], None):
        outputs.append(label)
    finished[0] += 1
    return outputs


authors = app.dataframe(posts).group_by("author_id")
# Labels join the same topic. With `concat`, partitions would wait for each other's timestamps.
placed_labels = app.dataframe(labels).apply(model.learn).filter(bool)
placed_labels.to_topic(authors.topics[0], key=itemgetter("author_id"))
authors = authors.update(partial(update_profile, "author"), stateful=True)

# A second group_by is not allowed, so items go through a topic.
authors.filter(lambda event: event.get("item_id")).to_topic(by_item, key=itemgetter("item_id"))
itemless = authors.filter(lambda event: not event.get("item_id"))
items = app.dataframe(by_item).update(partial(update_profile, "item"), stateful=True)

for counted in (itemless, items):
    results = counted.filter(lambda event: "label" not in event).apply(judge, expand=True)
    results.to_topic(
        lambda result, *_: labels if "label" in result else flagged, key=itemgetter("post_id")
    )

app.run()
