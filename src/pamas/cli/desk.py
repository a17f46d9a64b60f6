"""Where an operator's command goes: to a state folder, or to the workers on Kafka."""

import asyncio
from pathlib import Path
from uuid import uuid4

from pamas.agents.archive import Archive
from pamas.cli.terminal import quieten_kafka, write_verdicts
from pamas.errors import PamasError
from pamas.replay import Replay
from pamas.settings import load_settings
from pamas.stages.messages import Command, Reply, check_reply


class Desk:
    def __init__(self, state: Path | None, brokers: str | None, config: Path | None) -> None:
        self.settings = load_settings(config, brokers=brokers)
        self.token = uuid4().hex
        self._state = state
        quieten_kafka()

    def ask(self, *commands: Command, may_create: bool = False) -> Reply:
        """On a state folder, any verdicts that the commands revise go to standard output."""
        if self._state is None:
            from pamas.stream import requests

            return check_reply(asyncio.run(requests.ask(self.settings, commands)))
        with self._open(self._state, may_create) as engine:
            return engine.ask(commands, write_verdicts)

    def archive(self) -> Archive:
        if self._state is None:
            from pamas.stream import requests

            return asyncio.run(requests.read_archive(self.settings))
        with self._open(self._state, may_create=False) as engine:
            return engine.archive()

    def _open(self, state: Path, may_create: bool) -> Replay:
        if not may_create and not (state / "CURRENT").exists():
            raise PamasError(
                f"{state} is not a folder that `pamas score --state` or `pamas train` has written; "
                "for workers on Kafka, leave --state out"
            )
        return Replay(self.settings, state)
