"""A count of finished posts that another process can read, at no cost worth measuring."""

import mmap
from pathlib import Path


def shared_count(folder: Path) -> memoryview:
    """The count is its only element."""
    with (folder / "progress").open("a+b") as file:
        file.truncate(8)
        return memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
