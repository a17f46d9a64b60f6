"""Counts a post in the profile of its author, item, text or link, and notes what it saw."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Generic, TypeVar, cast

from pamas.settings import Retention
from pamas.stages.messages import Erased, Lesson, Outbox, Stop, Visit
from pamas.state.profiles import AuthorProfile, EchoProfile, ItemProfile, Labels
from pamas.state.store import Draft
from pamas.state.table import Table
from pamas.state.windows import DAY

P = TypeVar("P", AuthorProfile, ItemProfile, EchoProfile)


class Profiler(Generic[P]):
    """The stage for one subject. A post that lacks the subject passes through under its own id."""

    def __init__(self, stop: Stop, then: Stop, table: Table[P], retention: Retention) -> None:
        self._key = attrgetter(stop.value)
        self._next_key = attrgetter("post_id" if then is Stop.DECIDE else then.value)
        self._then = then
        self._table: Table[P] = table
        self._keep = retention.profile_days * DAY
        self._keep_briefly = min(retention.passed_days * DAY, self._keep)

    def __call__(self, inbox: Sequence[Visit | Lesson | Erased], draft: Draft, out: Outbox) -> None:
        for is_erasure, run in groupby(inbox, lambda message: type(message) is Erased):
            if is_erasure:
                for order in cast(Iterable[Erased], run):
                    self._table.delete(draft, order.author)
            else:
                self._count(cast(list[Visit | Lesson], list(run)), draft, out)

    def _count(self, inbox: Sequence[Visit | Lesson], draft: Draft, out: Outbox) -> None:
        kind, onward = self._table.kind, out.hops[self._then]
        keys = [m.key if type(m) is Lesson else self._key(m) for m in inbox]
        profiles = self._table.load(draft, filter(None, keys))
        touched: dict[str, float] = {}
        for key, message in zip(keys, inbox, strict=True):
            profile = profiles.get(key)
            # A lesson makes no profile, or it would bring back an erased one.
            if key is not None and (profile or type(message) is Visit):
                profile = profile or profiles.setdefault(key, kind())
                touched[key] = message.at
            if type(message) is Visit:
                message.history += profile.observe(message) if profile else kind.VIEW.blank
                onward.append((self._next_key(message) or message.post_id, message))
            elif isinstance(message, Lesson) and isinstance(profile, Labels):
                profile.add(message.deceptive, message.truthful)
        for key, at in touched.items():
            profile = profiles[key]
            # Nearly every post brings a text and a link that will never be seen again.
            brief = type(profile) is EchoProfile and profile.is_one_off
            self._table.put(draft, key, profile, at + (self._keep_briefly if brief else self._keep))
