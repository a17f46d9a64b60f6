"""Faust, as its manual has it. Arguments: BROKERS NAME PARTITIONS FOLDER."""

import asyncio
import sys
from pathlib import Path

import faust
import uvloop

from benchmarks.speed.peers.counters import count
from benchmarks.speed.peers.model import Model
from benchmarks.speed.peers.progress import shared_count

brokers, name, partitions, folder = sys.argv[1:]
model, finished = Model(), shared_count(Path(folder))

asyncio.set_event_loop(uvloop.new_event_loop())
app = faust.App(
    name,
    broker=[f"kafka://{address}" for address in brokers.split(",")],
    store="rocksdb://",
    datadir=f"{folder}/state",
    topic_partitions=int(partitions),
    key_serializer="raw",
    web_enabled=False,
    broker_check_crcs=False,
    producer_compression_type="snappy",
    producer_linger=0.01,
    producer_max_batch_size=256 << 10,
)
posts, labels, flagged = (app.topic(f"{name}-{each}") for each in ("posts", "labels", "flagged"))
by_author, by_item = (app.topic(f"{name}-by-{each}", internal=True) for each in ("author", "item"))
authors, items = app.Table("authors"), app.Table("items")


@app.agent(posts)
async def count_authors(stream: faust.Stream) -> None:
    async for event in stream.group_by(lambda e: e["author_id"], name="author", topic=by_author):
        authors[event["author_id"]] = count(authors.get(event["author_id"]), event, "author")
        if event.get("item_id"):
            await by_item.send(key=event["item_id"], value=event)
        elif "label" not in event:
            await judge(event)


@app.agent(by_item)
async def count_items(stream: faust.Stream) -> None:
    async for event in stream:
        items[event["item_id"]] = count(items.get(event["item_id"]), event, "item")
        if "label" not in event:
            await judge(event)


@app.agent(labels)
async def learn(stream: faust.Stream) -> None:
    async for label in stream:
        if placed := model.learn(label):
            await by_author.send(key=placed["author_id"], value=placed)


async def judge(post: dict) -> None:
    verdict = model.judge(post)
    if verdict["action"] == "flag":
        await flagged.send(key=post["id"], value=verdict | post["counters"])
    if label := model.early_labels.pop(post["id"], None):
        await labels.send(key=post["id"], value=label)
    finished[0] += 1


# At a quieter level a spinner is shown, which turns on debug logging and costs a tenth.
faust.Worker(app, loglevel="info", quiet=True).execute_from_commandline()
