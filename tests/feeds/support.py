from pathlib import Path

import orjson

from pamas.feeds.files import read_records
from pamas.feeds.reader import Reader
from pamas.settings import Settings

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = orjson.loads((SAMPLES / "expected.json").read_bytes())
NOON = 1_772_366_400


def sample(name, line=0):
    return orjson.loads((SAMPLES / f"{name}.jsonl").read_bytes().splitlines()[line])


def read(record, is_label=False, **settings):
    return Reader(Settings(**settings)).read(orjson.dumps(record), is_label=is_label)


def read_file(path, **settings):
    """Its events, and its bad lines."""
    reader, problems = Reader(Settings(**settings)), []
    blocks = read_records([path], reader.read_json, problems.append, reader.columns)
    return [event for block in blocks for events in block for event in events], problems


def status(content, **fields):
    """A Mastodon status."""
    bare = {"uri": "p", "created_at": NOON, "account": {}, "media_attachments": [], "mentions": []}
    return bare | {"content": content} | fields
