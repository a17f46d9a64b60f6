"""Python's cycle collector, for processes that do little but run the engine."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Batches make many short-lived objects and no cycles; by default it scans constantly."""
    usual = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
        gc.unfreeze()
