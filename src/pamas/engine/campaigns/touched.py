"""One batch's view of the crowds. It reads them from their tallies or the store, and saves them."""

import re
from collections.abc import Iterable

from pamas.engine.campaigns.auditors import CrowdExamples
from pamas.engine.campaigns.index import Indexes, SimilarityIndex
from pamas.engine.campaigns.tables import CROWDS, IMPLIED_BY, Crowd, name_of, number_of
from pamas.records import DAY
from pamas.settings import Settings
from pamas.state.store import Transaction

_IS_NAME = re.compile("c[0-9a-f]{12}").fullmatch


class Touched:
    def __init__(
        self,
        settings: Settings,
        indexes: Indexes,
        examples: CrowdExamples,
        transaction: Transaction,
    ) -> None:
        self.settings, self.indexes, self.examples = settings, indexes, examples
        self.transaction = transaction
        self.crowds: dict[str, Crowd] = {}
        self.at: dict[str, float] = {}
        # Those that were read from a tally, each with its index.
        self._tallied: dict[str, SimilarityIndex] = {}

    def load(self, names: Iterable[str]) -> None:
        """Those that are stored in full."""
        self.crowds |= CROWDS.load(self.transaction, (x for x in names if x not in self.crowds))

    def read(self, name: str, at: float) -> Crowd | None:
        if name in self.crowds or not _IS_NAME(name):
            return self.crowds.get(name)
        for index in self.indexes.values():
            if index.has_tally(number_of(name), at):
                self._tallied[name] = index
                return self.crowds.setdefault(name, index.crowd_of(number_of(name), index.last))
        self.load([name])
        return self.crowds.get(name)

    def get(self, name: str, at: float) -> tuple[str, Crowd] | None:
        """The crowd of that name, or the campaign that it is part of. It will be saved."""
        if (crowd := self.read(name, at)) is None:
            return None
        self.at[name] = at
        return (crowd.part_of and self.get(crowd.part_of, at)) or (name, crowd)

    def ranked(self, with_crowds: bool, at: float) -> list[str]:
        """A crowd whose tie another implies is left out, or each link would be listed twice."""
        self.save()
        names, ranks = CROWDS.ids_under(self.transaction, "", "", None), {}
        for name, crowd in CROWDS.load(self.transaction, names).items():
            is_telling = crowd.kind not in IMPLIED_BY or crowd.is_audited or crowd.revision >= 0
            if not crowd.part_of and (crowd.is_campaign or (with_crowds and is_telling)):
                ranks[name] = not crowd.is_campaign, bool(crowd.labels), -crowd.log_odds, name
        for kind, index in self.indexes.items() if with_crowds else ():
            tallies = index.tallies(at)[["name", "log_odds", "is_audited"]].tolist()
            for number, log_odds, is_audited in tallies:
                if kind not in IMPLIED_BY or is_audited:
                    ranks[name_of(number)] = True, False, -log_odds, name_of(number)
        return sorted(ranks, key=ranks.__getitem__)

    def save(self) -> None:
        """And forget them, since new posts are about to change their tallies."""
        for name, at in self.at.items():
            crowd = self.crowds[name]
            crowd.is_tallied &= not (crowd.revision >= 0 or crowd.labels or crowd.part_of)
            if index := self._tallied.get(name):
                index.amend_tally(number_of(name), crowd)
            # A moderator's answer may come after its posts have left the ring.
            if crowd.is_audited or not crowd.is_tallied:
                CROWDS.put(self.transaction, name, crowd, self.expiry(crowd, at))
        for each in (self.crowds, self.at, self._tallied):
            each.clear()

    def expiry(self, crowd: Crowd, at: float) -> float:
        keep = self.settings.retention
        is_shown = crowd.revision >= 0 or crowd.is_audited
        days = keep.profile_days if crowd.labels else keep.flagged_days * is_shown
        return at + max(days, keep.passed_days) * DAY
