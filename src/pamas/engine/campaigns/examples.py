"""The crowds that moderators have labelled, and the auditors that are fitted to them."""

from pamas.engine.campaigns.auditors import CrowdAuditors, fit_to
from pamas.engine.campaigns.ring import LIKENESSES, as_signatures, first_alike
from pamas.engine.campaigns.tables import CROWD_EXAMPLES, FIT, LOOSE_KINDS, Crowd, CrowdExample, Fit
from pamas.state.compiled import Ints
from pamas.state.store import Transaction

_KEPT = 1000
# A new fit waits until labels on single posts have added this share of the examples.
_REFIT_SHARE = 0.05


class CrowdExamples:
    def __init__(self, transaction: Transaction, is_frozen: bool) -> None:
        saved = CROWD_EXAMPLES.load(
            transaction, CROWD_EXAMPLES.ids_under(transaction, "", "", None)
        )
        self._by_crowd = dict(sorted(saved.items(), key=lambda each: each[1].number))
        self._wholes = {name: each for name, each in self._by_crowd.items() if each.signatures}
        self._fit = FIT.get(transaction, "") or Fit()
        self.auditors = CrowdAuditors(self._fit.bends)
        self._is_frozen = is_frozen
        self._is_due = self._has_unlearned = False

    def note(self, name: str, crowd: Crowd, transaction: Transaction) -> None:
        """A label on the whole says what it was; failing that, most of those on its posts do."""
        old, truth, is_whole = self._by_crowd.get(name), _truth_of(crowd), bool(crowd.labels)
        before = old and (old.deceptive, bool(old.signatures))
        if before == (None if truth is None else (truth, is_whole)):
            return
        if old:
            self._drop(name, transaction)
            self._has_unlearned |= old.deceptive != truth
        self._fit.noted += 1
        if truth is not None:
            inputs = b"" if self._is_frozen else crowd.measurement.inputs.tobytes()
            about = crowd.kind, crowd.side, inputs, truth, crowd.signatures * is_whole
            CROWD_EXAMPLES.put(transaction, name, new := CrowdExample(self._fit.noted, *about))
            self._by_crowd[name] = new
            if is_whole:
                self._wholes[name] = new
        if len(self._by_crowd) > _KEPT:
            # Labels on single posts are many, and must not push out what was cleared as a whole.
            minor = (each for each in self._by_crowd if each not in self._wholes)
            self._drop(next(minor, next(iter(self._by_crowd))), transaction)
        waiting = self._fit.noted - self._fit.fitted
        self._is_due |= is_whole or waiting >= _REFIT_SHARE * len(self._by_crowd)
        FIT.put(transaction, "", self._fit)

    def refit(self, transaction: Transaction) -> bool:
        """If it is due. Returns whether something that they had learned has been taken back."""
        has_unlearned = self._has_unlearned
        if (self._is_due or has_unlearned) and not self._is_frozen:
            self._fit.bends = fit_to([each for each in self._by_crowd.values() if each.inputs])
            self._fit.fitted, self.auditors = self._fit.noted, CrowdAuditors(self._fit.bends)
            FIT.put(transaction, "", self._fit)
        self._is_due = self._has_unlearned = False
        return has_unlearned

    def known(self, kind: str) -> Ints:
        """The signatures of the crowds that were labelled as a whole."""
        known = [each.signatures for each in self._wholes.values() if each.kind == kind]
        return as_signatures(b"".join(known), kind)

    def like(self, crowd: Crowd, signatures: bytes) -> str | None:
        """The latest of those, if this one is its return."""
        tie, likeness = (crowd.kind, crowd.side), LIKENESSES[crowd.kind]
        known = [(k, x) for k, x in reversed(self._wholes.items()) if (x.kind, x.side) == tie]
        theirs = as_signatures(b"".join(each.signatures for _, each in known), crowd.kind)
        row = first_alike(likeness, theirs, as_signatures(signatures, crowd.kind))
        owners = [name for name, each in known for _ in each.signatures[:: likeness.width]]
        return owners[row] if row >= 0 else None

    def _drop(self, name: str, transaction: Transaction) -> None:
        del self._by_crowd[name]
        self._wholes.pop(name, None)
        CROWD_EXAMPLES.delete(transaction, name)


def _truth_of(crowd: Crowd) -> bool | None:
    if crowd.labels:
        return crowd.label == "deceptive"
    # Posts with a loose tie may have nothing else in common, so theirs say little of the crowd.
    if crowd.kind in LOOSE_KINDS and crowd.revision < 0:
        return None
    return None if crowd.deceptive == crowd.truthful else crowd.deceptive > crowd.truthful
