"""River's test-then-train loop. Argument: FILE."""

import sys
from pathlib import Path

import orjson

from benchmarks.speed.peers.model import Model

model, write = Model(), sys.stdout.buffer.write
with Path(sys.argv[1]).open("rb") as lines:
    for record in map(orjson.loads, lines):
        if "label" in record:
            model.learn(record)
        else:
            write(orjson.dumps(model.judge(record), option=orjson.OPT_APPEND_NEWLINE))
