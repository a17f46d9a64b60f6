"""The golden files, and the run that makes them."""

import json
import lzma
from pathlib import Path

from pamas import Replay
from tests.contract.commands import events, explain

FOLDER = Path(__file__).with_name("golden")
FEED, VERDICTS, EXPLAINED = "feed.jsonl", "verdicts.jsonl.xz", "explained.jsonl"


def _opener(name):
    return lzma.open if name.endswith(".xz") else open


def read(name):
    with _opener(name)(FOLDER / name, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write(name, records):
    with _opener(name)(FOLDER / name, "wt", encoding="utf-8") as file:
        file.writelines(json.dumps(x, separators=(",", ":")) + "\n" for x in records)


def verdicts_on(records, state=None, batch_size=1000):
    with Replay(state=state) as engine:
        return json.loads(json.dumps(list(engine.run(events(records), batch_size))))


def explained(post_id, state):
    """All but the post itself, which is in the feed."""
    return {"post_id": post_id} | {
        name: part for name, part in explain(post_id, state).items() if name != "post"
    }
