"""The crowds that moderators have labelled, and the auditors that are fitted to them."""

import numpy as np

from pamas.agents.campaigns.auditors import CrowdAuditors
from pamas.agents.campaigns.reasons import measured_of
from pamas.state.campaigns.ring import LIKENESSES, first_alike
from pamas.state.campaigns.tables import PRECEDENTS, Crowd, Precedent
from pamas.state.store import Draft

_KEPT = 1000


class Precedents:
    def __init__(self, draft: Draft, is_frozen: bool) -> None:
        self._by_crowd = PRECEDENTS.get(draft, "") or {}
        self._is_frozen = is_frozen
        self._auditors: CrowdAuditors | None = None
        self._is_saved = True
        self.has_unlearned = False

    @property
    def auditors(self) -> CrowdAuditors:
        if self._auditors is None:
            self._auditors = CrowdAuditors([x for x in self._by_crowd.values() if x.inputs])
        return self._auditors

    def note(self, crowd_id: str, crowd: Crowd) -> None:
        """A label on the whole says what it was; failing that, most of those on its posts do."""
        old, truth = self._by_crowd.get(crowd_id), _truth_of(crowd)
        if (old and (old.deceptive, bool(old.signatures))) == (
            None if truth is None else (truth, bool(crowd.labels))
        ):
            return
        self.has_unlearned |= self._by_crowd.pop(crowd_id, None) is not None
        if truth is not None:
            inputs = b"" if self._is_frozen else measured_of(crowd).inputs.tobytes()
            new = Precedent(
                crowd.kind, crowd.side, inputs, truth, crowd.signatures if crowd.labels else b""
            )
            self._by_crowd[crowd_id] = new
        if len(self._by_crowd) > _KEPT:
            # Labels on single posts are many, and must not push out what was cleared as a whole.
            minor = (key for key, each in self._by_crowd.items() if not each.signatures)
            del self._by_crowd[next(minor, next(iter(self._by_crowd)))]
        self._auditors, self._is_saved = None, False

    def like(self, crowd: Crowd) -> str | None:
        """The latest crowd that was labelled as a whole, and of which this is a return."""
        tie = crowd.kind, crowd.side
        known = [
            (k, x) for k, x in self._by_crowd.items() if x.signatures and (x.kind, x.side) == tie
        ]
        if not known:
            return None
        likeness = LIKENESSES[crowd.kind]
        width = likeness.width
        owners = [key for key, x in reversed(known) for _ in range(len(x.signatures) // width)]
        joined = bytearray().join(each.signatures for _, each in reversed(known))
        signatures = np.frombuffer(joined, np.uint8).reshape(-1, width)
        own = np.frombuffer(bytearray(crowd.signatures), np.uint8).reshape(-1, width)
        row = first_alike(likeness, signatures, own)
        return owners[row] if row >= 0 else None

    def save(self, draft: Draft) -> None:
        if not self._is_saved:
            PRECEDENTS.put(draft, "", self._by_crowd)
            self._is_saved = True


def _truth_of(crowd: Crowd) -> bool | None:
    if crowd.labels:
        return crowd.label == "deceptive"
    return None if crowd.deceptive == crowd.truthful else crowd.deceptive > crowd.truthful
