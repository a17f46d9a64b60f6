"""The one scheduler. It takes a batch through the stages, on all the partitions that are here."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.versions.archive import Models
from pamas.engine.batch import PostBatch
from pamas.engine.budget.accounts import Place
from pamas.engine.budget.controller import Budget
from pamas.engine.campaigns.signatures import sketch
from pamas.engine.campaigns.stage import Campaigns
from pamas.engine.decide.stage import Decide, decide
from pamas.engine.dedupe import dedupe
from pamas.engine.messages import EVERYWHERE, Inbox, Message, Outbox, Stage
from pamas.engine.profiles import PROFILERS, profile
from pamas.engine.trainer.stage import Trainer
from pamas.errors import check_format
from pamas.settings import Settings
from pamas.state import reputation
from pamas.state.store import Store, Transaction, Transactions, partition_of
from pamas.state.table import FORMAT_KEY, STATE_FORMAT

_STAMP = b"%d" % STATE_FORMAT


def _by_stage() -> dict[Stage, Inbox]:
    return {stage: [] for stage in Stage}


@dataclass
class Step:
    """One batch. Its state changes and its outbox are committed together, or not at all."""

    state: Transactions
    out: Outbox = field(default_factory=Outbox)
    # What has come from other workers, and what is to go to them.
    inboxes: dict[Stage, Inbox] = field(default_factory=_by_stage)
    leaving: dict[Stage, Inbox] = field(default_factory=_by_stage)


class Engine:
    """`stores` are those of the `partitions` that are here. A file has no arrival times."""

    def __init__(
        self,
        settings: Settings,
        stores: Mapping[int, Store],
        partitions: int,
        models: Models,
        explain_passes: bool,
        has_arrival_times: bool,
    ) -> None:
        for store in stores.values():
            check_format("the stored state", int(store.read([FORMAT_KEY])[0] or 0), STATE_FORMAT)
        self.stores, self.partitions = stores, partitions
        self._unstamped = list(stores)
        self.trainer = Trainer(settings, models)
        self._deciders = {
            n: Decide(
                settings, models, Budget(settings.cut, Place(n, partitions, has_arrival_times))
            )
            for n in stores
        }
        self.stages: dict[Stage, Callable[[Inbox, Transactions, Outbox], None]] = {
            Stage.DEDUPE: partial(dedupe, settings),
            **{stage: partial(profile, stage, settings.retention) for stage in PROFILERS},
            Stage.SKETCH: partial(sketch, settings),
            Stage.CAMPAIGN: partial(_on_one_partition, Campaigns(settings)),
            Stage.DECIDE: partial(decide, self._deciders, settings, explain_passes),
            Stage.TRAINER: partial(_on_one_partition, self.trainer),
        }

    @property
    def model(self) -> Hierarchy:
        """The version that the first partition judges with."""
        number = min(self.stores)
        return self._deciders[number].model(Transaction(self.stores[number]))

    @property
    def may_need_migration(self) -> bool:
        return bool(self._unstamped)

    def begin(self) -> Step:
        """A step's changes must be written before the next begins."""
        state = Transactions(self.stores, self.partitions)
        self._unstamped = [n for n in self._unstamped if state[n].read([FORMAT_KEY]) != [_STAMP]]
        for number in self._unstamped:
            reputation.migrate(state[number])
            state[number].changes[FORMAT_KEY] = _STAMP
        return Step(state)

    def run(self, step: Step, in_memory: bool = True) -> None:
        """Each stage once, in order. What flows backwards stays in the outbox.

        Messages for a partition that is here are handed over `in_memory`, so a post can have its
        verdict within the step. That is safe once no earlier message is still on its way to them.
        """
        for stage in self.stages:
            self.run_stage(stage, step, in_memory)

    def run_stage(self, stage: Stage, step: Step, in_memory: bool = True) -> None:
        here = self.stores if in_memory else ()
        inbox, step.inboxes[stage] = step.inboxes[stage], []
        hops, step.out.hops[stage] = step.out.hops[stage], []
        for each in route(stage, hops, self.partitions, here):
            (inbox if each[0] in here else step.leaving[stage]).append(each)
        if inbox:
            self.stages[stage](inbox, step.state, step.out)


def route(
    stage: Stage,
    hops: Iterable[tuple[str | None, Message]],
    partitions: int,
    here: Sequence[int] | Mapping[int, Any] = (),
) -> Iterator[tuple[int, Message]]:
    """Each message with its partition. The posts of a batch that stay `here` stay together."""
    for key, message in hops:
        if type(message) is PostBatch:
            yield from _split(message, stage, partitions, here)
        elif key is EVERYWHERE:
            yield from ((number, message) for number in range(partitions))
        else:
            yield partition_of(key, partitions) if partitions > 1 else 0, message


def _split(
    batch: PostBatch, stage: Stage, partitions: int, here: Sequence[int] | Mapping[int, Any]
) -> Iterator[tuple[int, PostBatch]]:
    # A post that lacks the stage's key passes through it anywhere.
    shares, first = defaultdict[int, list[int]](list), min(here, default=0)
    # Decide takes each partition's posts apart; the other stages look their keys up.
    together: Container[int] = () if stage is Stage.DECIDE and partitions > 1 else here
    if together and len(here) == partitions:
        yield first, batch
        return
    for row, key in enumerate(batch.keys(stage)):
        number = partition_of(key, partitions) if key else first
        shares[first if number in together else number].append(row)
    yield from ((number, batch.take(rows)) for number, rows in shares.items())


def _on_one_partition(
    stage: Callable[[Sequence[Any], Transaction, Outbox], None],
    inbox: Inbox,
    state: Transactions,
    out: Outbox,
) -> None:
    stage([message for _, message in inbox], state[inbox[0][0]], out)
