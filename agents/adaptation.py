"""Reviews the hierarchy: prunes redundant auditors, tries new profiles and seats those that gain.

An auditor's score is what it adds to the log-likelihood of the latest labels, in nats, less
`REDUNDANCY` times its likeness to the most similar seated peer. A pruned auditor goes on learning
in the reserve, so its dimensions stay watched and it can win its seat back.
"""

from collections.abc import Sequence

import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.topology import MOST_AUDITORS, Topology, profiles_for
from pamas.agents.versions.journal import Change, ChangeKind, Tenure
from pamas.state.compiled import Floats

FEWEST_LABELS = 50
# With fewer of either class in the window, every auditor would look useless.
_FEWEST_OF_EACH = 20
MOST_LABELS_BETWEEN = 500
REDUNDANCY = 1.0
# The gap between these scores, and the streaks of reviews needed, keep seats from flapping.
PRUNE_BELOW, PRUNE_STREAK = -0.5, 4
SEAT_ABOVE, SEAT_STREAK = 4.0, 2
FEWEST_VOTERS = 4
_BLIND_SPOT = 12.0
_TRIAL_REVIEWS = 4


def adapt_if_due(model: Hierarchy) -> None:
    journal = model.journal
    wait = np.clip(journal.labels_at_review // 4, FEWEST_LABELS, MOST_LABELS_BETWEEN)
    has_waited = journal.labels - journal.labels_at_review >= wait
    if has_waited and model.window.rarer_class >= _FEWEST_OF_EACH:
        journal.labels_at_review = journal.labels
        _Adaptation(model).run()


class _Adaptation:
    def __init__(self, model: Hierarchy) -> None:
        self._model = model
        self._profiles = dict(model.topology.auditors)
        self._groups = dict(model.topology.groups)
        self._seated, self._reserve = model.topology.seated, model.topology.reserve
        self._names = self._seated + self._reserve
        trails = [auditor.trail for auditor in (*model.auditors, *model.reserve)]
        worth, self._errors = model.window.appraise(trails, len(self._seated))
        self._likeness = _likeness(trails)
        scores = worth - REDUNDANCY * self._likeness[:, : len(self._seated)].max(axis=1)
        self._scores: dict[str, float] = dict(zip(self._names, scores.tolist(), strict=True))
        self._voters = {
            name
            for name, trail in zip(self._names, trails, strict=True)
            if np.count_nonzero(~np.isnan(trail)) >= FEWEST_LABELS
        }
        self._tenures = model.journal.tenures

    def run(self) -> None:
        """At most one seat changes hands, since the scores hold only for the present seating."""
        for name in self._names:
            tenure, score = self._tenures.setdefault(name, Tenure()), self._scores[name]
            calls = score < PRUNE_BELOW if name in self._seated else score > SEAT_ABOVE
            tenure.reviews += 1
            tenure.streak = tenure.streak + 1 if calls and name in self._voters else 0
        if not self._seat():
            self._prune()
        self._end_trials()
        self._cover()
        self._try_blind_spots()
        topology = Topology(self._profiles, self._groups, self._model.topology.own)
        if topology != self._model.topology:
            self._model.rearrange(topology)

    def _seat(self) -> bool:
        ready = [name for name in self._reserve if self._tenures[name].streak >= SEAT_STREAK]
        if not ready:
            return False
        name = max(ready, key=self._scores.__getitem__)
        likeness = dict(zip(self._names, self._likeness[self._names.index(name)], strict=True))
        group = min(self._groups, key=lambda g: sum(likeness[peer] for peer in self._groups[g]))
        self._groups[group] += (name,)
        self._reserve.remove(name)
        self._tenures[name] = Tenure(seatings=self._tenures[name].seatings + 1)
        self._log("added", name, self._scores[name], f"to {group}, the group least like it")
        return True

    def _prune(self) -> None:
        if len(self._voters.intersection(self._seated)) <= FEWEST_VOTERS:
            return
        # Each time an auditor wins a seat, it takes twice as long to lose it.
        ready = [
            (self._scores[name], name, group)
            for group, names in self._groups.items()
            for name in names
            if len(names) > 1
            and self._tenures[name].streak >= PRUNE_STREAK * 2 ** self._tenures[name].seatings
        ]
        if ready:
            score, name, group = min(ready)
            likeness = self._likeness[self._names.index(name), : len(self._seated)]
            peer = self._seated[likeness.argmax()]
            self._groups[group] = tuple(each for each in self._groups[group] if each != name)
            self._tenures[name] = Tenure(seatings=self._tenures[name].seatings)
            self._log("pruned", name, score, f"from {group}; it is most like {peer}")

    def _end_trials(self) -> None:
        """Drop the candidates that won no seat, unless one is alone in watching a dimension."""
        for name in self._reserve:
            others = {d for other, dims in self._profiles.items() if other != name for d in dims}
            tenure = self._tenures[name]
            if (
                name not in self._model.declared.auditors
                and tenure.reviews >= _TRIAL_REVIEWS
                and not tenure.streak
                and others.issuperset(self._profiles[name])
            ):
                del self._profiles[name], self._tenures[name]
                self._log("dropped", name, self._scores[name], "it won no seat")

    def _cover(self) -> None:
        watched = {dimension for profile in self._profiles.values() for dimension in profile}
        uncovered = [name for name in self._model.topology.dimensions if name not in watched]
        for profile in profiles_for(uncovered):
            self._try(profile, 0.0, "no auditor read these dimensions")

    def _try_blind_spots(self) -> None:
        """A new auditor learns faster than an old one, and that counts when deception moves."""
        spots = self._model.window.blind_spots(self._errors)
        worst = sorted(spots, key=lambda name: -spots[name])[:4]
        on_trial = {d for n in self._reserve if n in self._profiles for d in self._profiles[n]}
        if spots[worst[0]] > _BLIND_SPOT and worst[0] not in on_trial:
            profile = worst[:2] + [name for name in worst[2:] if spots[name] > _BLIND_SPOT]
            self._try(profile, spots[worst[0]], f"mistakes gather along {worst[0]}")

    def _try(self, profile: Sequence[str], score: float, why: str) -> None:
        name = "+".join(profile)
        if name not in self._profiles and len(self._profiles) < MOST_AUDITORS:
            self._profiles[name] = tuple(profile)
            self._log("tried", name, score, why)

    def _log(self, kind: ChangeKind, name: str, score: float, detail: str) -> None:
        journal = self._model.journal
        journal.changes.append(Change(journal.labels, kind, name, round(score, 2), detail))


def _likeness(trails: list[Floats]) -> Floats:
    """The cosine between each pair of auditors' votes, taken about their means; 0 if negative."""
    votes = np.nan_to_num(np.array(trails, float))
    cast = ~np.isnan(np.array(trails))
    votes -= cast * (votes.sum(axis=1) / np.maximum(cast.sum(axis=1), 1))[:, None]
    votes /= np.maximum(np.linalg.norm(votes, axis=1, keepdims=True), 1e-9)
    cosines: Floats = np.maximum(votes @ votes.T, 0)
    np.fill_diagonal(cosines, 0)
    return cosines
