"""Counts a post in the profile of its author, item, text or link, and notes what it saw."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import add, attrgetter
from typing import Any, Generic, TypeVar, cast

from pamas.engine.messages import Erased, LabelCounts, Outbox, Stage, Visit
from pamas.settings import Retention
from pamas.state.profiles import AuthorProfile, ItemProfile, Labels, RepeatProfile
from pamas.state.store import Transaction
from pamas.state.table import Table
from pamas.state.windows import DAY

P = TypeVar("P", AuthorProfile, ItemProfile, RepeatProfile)


class Profiler(Generic[P]):
    """The stage for one subject. A post that lacks the subject passes through under its own id."""

    def __init__(self, stage: Stage, then: Stage, table: Table[P], retention: Retention) -> None:
        self._key = attrgetter(stage.value)
        self._next_key = attrgetter("post_id" if then is Stage.DECIDE else then.value)
        self._then = then
        self._table: Table[P] = table
        self._keep = retention.profile_days * DAY
        self._keep_briefly = min(retention.passed_days * DAY, self._keep)

    def __call__(
        self, inbox: Sequence[Visit | LabelCounts | Erased], transaction: Transaction, out: Outbox
    ) -> None:
        for is_erasure, run in groupby(inbox, lambda message: type(message) is Erased):
            if is_erasure:
                for order in cast(Iterable[Erased], run):
                    self._table.delete(transaction, order.author)
            else:
                self._count(cast(list[Visit | LabelCounts], list(run)), transaction, out)

    def _count(
        self, inbox: Sequence[Visit | LabelCounts], transaction: Transaction, out: Outbox
    ) -> None:
        kind, key_of, next_key = self._table.kind, self._key, self._next_key
        send, blank = out.hops[self._then].append, kind.VIEW.blank
        keys = [m.key if type(m) is LabelCounts else key_of(m) for m in inbox]
        profiles = self._table.load(transaction, filter(None, keys))
        touched: dict[str, float] = {}
        for key, message in zip(keys, inbox, strict=True):
            if type(message) is Visit:
                if key is None:
                    message.history += blank
                else:
                    if (profile := profiles.get(key)) is None:
                        profile = profiles[key] = kind()
                    message.history += profile.observe(message)
                    touched[key] = message.at
                send((next_key(message) or message.post_id, message))
            # A lesson makes no profile, or it would bring back an erased one.
            elif isinstance(message, LabelCounts) and isinstance(
                known := profiles.get(key), Labels
            ):
                known.add(message.deceptive, message.truthful)
                touched[key] = message.at
        keep = [self._keep] * len(touched)
        if kind is RepeatProfile:
            # Nearly every post brings a text and a link that will never be seen again.
            echoes: dict[str, Any] = profiles
            keep = [self._keep_briefly if echoes[x].is_one_off else self._keep for x in touched]
        expiries = map(add, touched.values(), keep)
        self._table.put_all(
            transaction, zip(touched, map(profiles.__getitem__, touched), expiries, strict=True)
        )
