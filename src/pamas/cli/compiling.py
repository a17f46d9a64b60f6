"""Tells a person at a terminal why a first run is slow."""

import sys
from contextlib import AbstractContextManager

from numba.core.event import Event, Listener, install_listener

from pamas.cli.terminal import say


class _Notice(Listener):
    def __init__(self) -> None:
        # Anywhere else, standard error may be a log of JSON lines.
        self._is_due = sys.stderr.isatty()

    def on_start(self, event: Event) -> None:
        if self._is_due:
            self._is_due = False
            say("Compiling the engine, which can take half a minute. Later runs reuse it.")

    def on_end(self, event: Event) -> None:
        pass


def notice_of_compiling() -> AbstractContextManager[object]:
    """Numba sends this event only for code that its cache lacks."""
    listening: AbstractContextManager[object] = install_listener("numba:compile", _Notice())
    return listening
