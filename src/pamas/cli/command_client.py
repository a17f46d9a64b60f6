"""Where an operator's command goes: to a state folder, or to the workers on Kafka."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec

from pamas.agents.versions.archive import Archive
from pamas.cli.options import Brokers, Config, Folder, Shadow
from pamas.cli.terminal import say, write_verdicts
from pamas.engine.messages import Command, Explain, Reply, check_reply
from pamas.errors import PamasError
from pamas.records import CampaignLabel
from pamas.replay import Replay
from pamas.settings import load_settings

_QUIET_SECONDS = 8


class CommandClient:
    def __init__(
        self,
        state: Folder = None,
        shadow: Shadow = False,
        brokers: Brokers = None,
        config: Config = None,
    ) -> None:
        self.settings = load_settings(config, brokers=brokers, shadow=shadow or None)
        self.token = uuid4().hex
        self.state = state

    def ask(self, *commands: Command, may_create: bool = False) -> Reply:
        """On a state folder, any verdicts that the commands revise go to standard output."""
        if self.state is None:
            return check_reply(asyncio.run(self._ask_workers(commands))[0])
        with self._open(self.state, may_create) as engine:
            return engine.ask(commands, write_verdicts)

    def post_reports(self, post_ids: Sequence[str]) -> list[Reply]:
        """What `pamas explain` knows of each, or why it knows nothing."""
        commands = [Explain(0, uuid4().hex, post_id) for post_id in post_ids]
        if self.state is None:
            return asyncio.run(self._ask_workers(commands))
        with self._open(self.state) as engine:
            return [_reply_or_error(engine, command) for command in commands]

    def label(self, label: CampaignLabel) -> Counter[tuple[str, str]] | None:
        """On a state folder, returns what became of it. On Kafka, that is not yet known."""
        if self.state is None:
            from pamas.stream.admin import client

            fields = msgspec.json.encode(msgspec.structs.asdict(label))
            asyncio.run(client.send(self.settings, iter([[([label], fields)]]), rate=None))
            return None
        with self._open(self.state) as engine:
            engine.feed([label], write_verdicts)
        return engine.counts

    def archive(self) -> Archive:
        if self.state is None:
            from pamas.stream.admin import client

            return asyncio.run(client.read_archive(self.settings))
        with self._open(self.state) as engine:
            return engine.archive()

    async def _ask_workers(self, commands: Sequence[Command]) -> list[Reply]:
        from pamas.stream.admin import client

        notice = f'Waiting for a worker of "{self.settings.name}" to answer.'
        asyncio.get_running_loop().call_later(_QUIET_SECONDS, say, notice)
        return await client.ask(self.settings, commands)

    def _open(self, state: Path, may_create: bool = False) -> Replay:
        if not may_create and not (state / "CURRENT").exists():
            raise PamasError(
                f"{state} is not a folder that `pamas score --state` or `pamas train` has written; "
                "for workers on Kafka, leave --state out"
            )
        return Replay(self.settings, state)


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the client's options, and the client as its first argument."""
    _, *own = signature(command).parameters.values()
    shared = signature(CommandClient).parameters

    @wraps(command)
    def run(**options: Any) -> None:
        command(CommandClient(**{name: options.pop(name) for name in shared}), **options)

    vars(run)["__signature__"] = Signature([*own, *shared.values()])
    return run


def _reply_or_error(engine: Replay, command: Command) -> Reply:
    try:
        return engine.ask([command])
    except PamasError as error:
        return {"error": str(error)}
