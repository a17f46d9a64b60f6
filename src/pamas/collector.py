"""Python's cycle collector, for processes that do little but run the engine."""

import gc


def collect_seldom() -> None:
    """Batches make many short-lived objects and no cycles; by default it scans constantly."""
    gc.freeze()
    gc.set_threshold(200_000)
