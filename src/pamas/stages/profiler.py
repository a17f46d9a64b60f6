"""Counts a post in the profile of its author, item, text or link, and notes what it saw."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from pamas.settings import Retention
from pamas.stages.messages import Lesson, Outbox, Stop, Visit
from pamas.state.profiles import AuthorProfile, EchoProfile, ItemProfile
from pamas.state.store import Draft
from pamas.state.table import Table
from pamas.state.windows import DAY

P = TypeVar("P", AuthorProfile, ItemProfile, EchoProfile)


class Profiler(Generic[P]):
    """The stage for one subject. A post that lacks the subject passes through under its own id."""

    def __init__(self, stop: Stop, then: Stop, table: Table[P], retention: Retention) -> None:
        self._subject = stop.value
        self._then = then
        self._table: Table[P] = table
        self._keep = retention.profile_days * DAY
        self._keep_briefly = min(retention.passed_days * DAY, self._keep)

    def __call__(self, inbox: Sequence[Visit | Lesson], draft: Draft, out: Outbox) -> None:
        subject, onward = self._subject, out.hops[self._then]
        keys = [m.key if type(m) is Lesson else getattr(m.subjects, subject) for m in inbox]
        profiles = self._table.load(draft, filter(None, keys))
        touched: dict[str, float] = {}
        for key, message in zip(keys, inbox, strict=True):
            if key is not None:
                profile = profiles.get(key)
                if profile is None:
                    profile = profiles[key] = self._table.kind()
                touched[key] = message.at
                if isinstance(message, Lesson):
                    profile.add(message.change)
                else:
                    view = profile.observe(message.sighting, message.context)
                    setattr(message.context, subject, view)
            if isinstance(message, Visit):
                next_key = getattr(message.subjects, self._then, None) or message.post_id
                onward.append((next_key, message))
        for key, at in touched.items():
            profile = profiles[key]
            # Nearly every post brings a text and a link that will never be seen again.
            brief = isinstance(profile, EchoProfile) and profile.is_one_off
            self._table.put(draft, key, profile, at + (self._keep_briefly if brief else self._keep))
