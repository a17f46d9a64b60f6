"""Reads a labelled set: a folder that holds train.jsonl.gz and test.jsonl.gz."""

import os
import platform
import sys
from pathlib import Path

from pamas.feeds.delayed_labels import Row, without_engagement
from pamas.feeds.files import read_records
from pamas.feeds.reader import Reader
from pamas.settings import Settings


def read_set(folder: Path) -> tuple[list[Row], list[Row]]:
    def read(path: Path) -> list[Row]:
        if not path.exists():
            sys.exit(f"{path} is missing: name the folder of data sets with DATA=...")
        blocks = read_records([path], Reader(Settings()).read_labelled, sys.exit)
        return list(without_engagement(row for block in blocks for rows in block for row in rows))

    return read(folder / "train.jsonl.gz"), read(folder / "test.jsonl.gz")


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
