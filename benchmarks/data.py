"""Reads a labelled set: a folder that holds train.jsonl.gz and test.jsonl.gz."""

import os
import platform
import sys
from pathlib import Path

from pamas.files import read_records
from pamas.history import Row, without_engagement
from pamas.parsing import parse_labelled_post


def read_set(folder: Path) -> tuple[list[Row], list[Row]]:
    def read(path: Path) -> list[Row]:
        if not path.exists():
            sys.exit(f"{path} is missing: name the folder of data sets with DATA=...")
        blocks = read_records([path], parse_labelled_post, sys.exit)
        return list(without_engagement(row for rows in blocks for row in rows))

    return read(folder / "train.jsonl.gz"), read(folder / "test.jsonl.gz")


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
