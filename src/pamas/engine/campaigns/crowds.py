"""What new posts, labels and reviews do to crowds."""

from collections.abc import Sequence
from operator import itemgetter
from typing import cast

import numpy as np

from pamas.engine.campaigns.auditors import LET_OFF, LEVELS, evidence_of_labels
from pamas.engine.campaigns.audits import LARGE_POSTS, is_open_question
from pamas.engine.campaigns.bystanders import is_ordinary
from pamas.engine.campaigns.dimensions import SAMPLE, Measured, measure_crowd
from pamas.engine.campaigns.examples import CrowdExamples
from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.members import Members
from pamas.engine.campaigns.membership import CampaignMembers
from pamas.engine.campaigns.reasons import measured_of
from pamas.engine.campaigns.sketches import post_keys
from pamas.engine.campaigns.tables import (
    CAMPAIGN_KEY,
    LABELLED_CROWDS,
    LOOSE_KINDS,
    SUSPECTED,
    Crowd,
    Kind,
)
from pamas.engine.campaigns.touched import Touched
from pamas.engine.messages import CrowdGrew, Outbox, Stage
from pamas.engine.precedence import with_answer
from pamas.records import CampaignLabel
from pamas.settings import Settings
from pamas.state.posts import pair_key
from pamas.state.store import Transaction
from pamas.state.windows import DAY

_PROVEN_POSTS = 15
_MOST_RECONSIDERED = 5000
# A wave may borrow one of these ties from ordinary people, who then outnumber it.
_DECOY_KINDS = LOOSE_KINDS | {"link"}
# A crowd is weighed whenever it has grown by this share, or by a whole sample.
_GROWTH, _HARMLESS_GROWTH, _FAR_FROM_SUSPECT = 0.15, 0.6, -2.0
# An earlier time cannot be written as a date.
_YEAR_ONE = -62_135_596_800

# The posts that one post has brought into a crowd, itself last: their numbers, times and labels.
Joiners = Sequence[tuple[int, float, int]]


def name_of(crowd: int) -> str:
    return f"c{crowd:012x}"


class Crowds:
    def __init__(
        self,
        settings: Settings,
        members: Members,
        crowd_examples: CrowdExamples,
        transaction: Transaction,
        out: Outbox,
    ) -> None:
        self.touched = Touched(settings.retention, transaction)
        self.membership = CampaignMembers(settings, crowd_examples, self.touched, transaction, out)
        self._retention = settings.retention
        self._trusted = settings.learning.trusted_sources
        self._members = members
        self._examples = crowd_examples
        self._transaction = transaction
        self._audits = settings.audit_rate > 0
        self._out = out
        self._counts = out.counts
        self._crowds = self.touched.crowds
        # By crowd, the last post that brought others in. With two ties to it, it comes twice.
        self._last_posts: dict[str, str] = {}

    def join(
        self, index: SimilarityIndex, name: str, joiners: Joiners, post_id: str, at: float
    ) -> None:
        now, size = joiners[-1][0], len(index.ring.rows)
        if is_new := name not in self._crowds:
            self._crowds[name] = Crowd(
                cast(Kind, index.kind), int(index.ring.rows[now % size]["side"])
            )
            self._counts["crowd", "found"] += 1
        crowd, self.touched.at[name] = self._crowds[name], at
        if crowd.is_taken_up:
            return
        self._count(name, crowd, joiners, post_id)
        for number, _, label in joiners:
            crowd.latest.append(number)
            if label:
                crowd.deceptive += label > 0
                crowd.truthful += label < 0
        del crowd.latest[:-SAMPLE]
        earlier = self._examples.like(crowd, self._members.signatures) if is_new else None
        # Posts that are sent again after they expired make a crowd of the same name.
        if earlier and earlier != name and self.touched.get(earlier, at):
            crowd.part_of = earlier
            # It stands alone again if the other expires.
            crowd.measured = self._crowds[earlier].measured
        if crowd.part_of and (whole := self.touched.get(name, at)) and whole[1] is not crowd:
            if crowd.kind in LOOSE_KINDS and crowd.posts >= crowd.weigh_at:
                measured = self._measure(index, crowd, now)
                crowd.is_taken_up = not whole[1].is_ordinary and is_ordinary(measured)
                _schedule(crowd)
            if not crowd.is_taken_up:
                self._join_whole(index, whole, joiners, post_id, at)
            return
        if crowd.posts >= crowd.weigh_at and not crowd.is_commonplace:
            self._take(crowd, self._measure(index, crowd, now))
            has_told = self._weigh(name, crowd, at, now)
            _schedule(crowd)
            if has_told or crowd.is_taken_up:
                return
        if crowd.is_campaign:
            places = [number % size for number, *_ in joiners]
            self.membership.add_members(
                name, crowd, self._members.among(index, crowd, places, now, at), at
            )
            if crowd.posts >= 2 * crowd.published_at:
                self.membership.publish(name, crowd)
        elif self._audits and crowd.posts >= max(LARGE_POSTS, 2 * crowd.offered_at):
            crowd.offered_at = crowd.posts
            if is_open_question(crowd):
                # As feedback, so that in a file the moment does not depend on where a batch ends.
                self._out.lessons.append((Stage.CAMPAIGN, CAMPAIGN_KEY, CrowdGrew(at, name)))

    def label(self, label: CampaignLabel, at: float) -> None:
        if (found := self.touched.get(label.campaign_id, at)) is None:
            self._counts["campaign_label", "unknown_campaign"] += 1
            return
        name, crowd = found
        before, answer = crowd.label, (label.source, label.label) if label.label else None
        labels = with_answer(crowd.labels, label.source, answer, itemgetter(0), self._trusted)
        if labels == crowd.labels:
            self._counts["campaign_label", "repeated"] += 1
            return
        self._counts["campaign_label", label.label or "withdrawn"] += 1
        crowd.labels = labels
        crowd.signatures = crowd.signatures or self._members.signatures(crowd)
        if label.label and label.source:
            LABELLED_CROWDS.put(
                self._transaction,
                pair_key(label.source, name),
                True,
                self.touched.expiry(crowd, at),
            )
        self._examples.note(name, crowd, self._transaction)
        self.reconsider(at)
        if crowd.label != before:
            self._score(crowd)
            self._announce(name, crowd, at, enlists=bool(crowd.labels) or crowd.is_campaign)

    def count_label(self, name: str, deceptive: int, truthful: int, at: float) -> None:
        """A label on one of its posts has been given or withdrawn."""
        if found := self.touched.get(name, at):
            name, crowd = found
            crowd.deceptive = max(0, crowd.deceptive + deceptive)
            crowd.truthful = max(0, crowd.truthful + truthful)
            self._weigh(name, crowd, at)
            self._examples.note(name, crowd, self._transaction)

    def take_review(self, name: str, log_odds: float, at: float) -> None:
        if found := self.touched.get(name, at):
            found[1].review, found[1].speaker = log_odds, ""
            self._weigh(*found, at)

    def leave(self, post_id: str, at: float) -> None:
        if (name := self.membership.remove(post_id)) and (found := self.touched.get(name, at)):
            name, crowd = found
            if [crowd.speaker] == post_keys([post_id]):
                post_ids = self._members.of(name, crowd, None, at)[:SAMPLE]
                self.membership.replace_representative(name, crowd, post_ids, at)

    def reconsider(self, at: float) -> None:
        """Learn from the labels just given. A suspicion must not outlast those that taught it."""
        if self._examples.refit(self._transaction):
            names = SUSPECTED.ids_under(self._transaction, "", "", _MOST_RECONSIDERED)
            self.touched.load(names)
            for name in filter(self._crowds.__contains__, names):
                self.touched.at[name] = at
                self._weigh(name, self._crowds[name], at)

    def _count(self, name: str, crowd: Crowd, joiners: Joiners, post_id: str) -> None:
        if self._last_posts.get(name) == post_id:
            return
        self._last_posts[name] = post_id
        crowd.posts += len(joiners)
        for _, time, _ in joiners:
            if time >= _YEAR_ONE:
                if crowd.first_time is None or time < crowd.first_time:
                    crowd.first_time = time
                if crowd.last_time is None or time > crowd.last_time:
                    crowd.last_time = time

    def _take(self, crowd: Crowd, measured: Measured) -> None:
        """Keep a new measurement, unless it is of others than those who made the crowd."""
        is_loose = crowd.kind in LOOSE_KINDS
        if self._is_diluted(crowd, measured) or (is_loose and crowd.label == "deceptive"):
            crowd.is_taken_up = is_loose and is_ordinary(measured)
            crowd.is_taken_up &= not is_ordinary(measured_of(crowd))
            return
        if crowd.kind in _DECOY_KINDS:
            if crowd.is_ordinary and not is_ordinary(measured):
                # A wave is using it as a decoy.
                return
            crowd.is_ordinary = is_ordinary(measured)
        crowd.measured = np.concatenate(measured).tobytes()

    def _is_diluted(self, crowd: Crowd, measured: Measured) -> bool:
        """A campaign that ordinary people have taken up is still the campaign that it was."""
        needed = 1 if crowd.kind in _DECOY_KINDS else len(LEVELS)
        if crowd.level < needed or measured_of(crowd).posts < _PROVEN_POSTS:
            return False
        return self._examples.auditors.log_odds(crowd.kind, measured.inputs) < LEVELS[needed - 1]

    def _measure(self, index: SimilarityIndex, crowd: Crowd, now: int) -> Measured:
        # Few posts have a loose tie, so an earlier wave in its ring would pass for the feed.
        feed = self._members.feed_before(index, now) if index.kind in LOOSE_KINDS else None
        return measure_crowd(index.ring, index.kind, crowd.latest, crowd.posts, now, feed)

    def _score(self, crowd: Crowd) -> bool:
        """Whether its level has changed."""
        own = self._examples.auditors.log_odds(crowd.kind, measured_of(crowd).inputs)
        crowd.log_odds = own + crowd.review + evidence_of_labels(crowd.deceptive, crowd.truthful)
        before, reached = crowd.level, sum(crowd.log_odds > each for each in LEVELS)
        is_let_off = crowd.log_odds < LET_OFF or crowd.is_commonplace
        crowd.level = 0 if is_let_off else max(before, reached)
        return crowd.level != before

    def _weigh(self, name: str, crowd: Crowd, at: float, now: int | None = None) -> bool:
        """Whether its members have been told of a change."""
        was_suspected = crowd.level > 0
        if not self._score(crowd) or crowd.labels:
            return False
        if crowd.level and crowd.revision < 0 and self._merge(name, crowd, at, now):
            return True
        if was_suspected != (crowd.level > 0):
            self._counts["campaign", "let_off" if was_suspected else "suspected"] += 1
        self._announce(name, crowd, at, enlists=crowd.level > 0, now=now)
        return True

    def _announce(
        self, name: str, crowd: Crowd, at: float, enlists: bool, now: int | None = None
    ) -> None:
        if crowd.level and not crowd.labels:
            SUSPECTED.put(self._transaction, name, True, at + self._retention.flagged_days * DAY)
        else:
            SUSPECTED.delete(self._transaction, name)
        crowd.signatures = crowd.signatures or self._members.signatures(crowd)
        self.membership.notify(name, crowd, at)
        if enlists:
            self.membership.add_members(name, crowd, self._members.of(name, crowd, now, at), at)
        self.membership.publish(name, crowd)

    def _merge(self, name: str, crowd: Crowd, at: float, now: int | None) -> bool:
        """Posts that share a text often share a link too, and are one campaign, not two."""
        post_ids = self._members.of(name, crowd, now, at)
        other = self.membership.campaign_of_most(post_keys(post_ids[-SAMPLE:]))
        if other is None or (found := self.touched.get(other, at)) is None or found[1] is crowd:
            return False
        (crowd.part_of, whole), crowd.level = found, 0
        if not (whole.is_campaign or whole.labels):
            crowd.part_of, crowd.level = None, 1
            return False
        if crowd.kind not in (whole.kind, *whole.also):
            whole.also.append(crowd.kind)
        if whole.is_campaign:
            self.membership.add_members(*found, post_ids, at)
        return True

    def _join_whole(
        self,
        index: SimilarityIndex,
        found: tuple[str, Crowd],
        joiners: Joiners,
        post_id: str,
        at: float,
    ) -> None:
        name, whole = found
        # A post that has two kinds of tie to the campaign is counted by the first.
        if index.kind == whole.kind:
            self._count(name, whole, joiners, post_id)
        if whole.is_campaign:
            places = [number % len(index.ring.rows) for number, *_ in joiners]
            post_ids = self._members.among(index, whole, places, joiners[-1][0], at)
            self.membership.add_members(name, whole, post_ids, at)


def _schedule(crowd: Crowd) -> None:
    growth = _GROWTH if crowd.log_odds > _FAR_FROM_SUSPECT else _HARMLESS_GROWTH
    crowd.weigh_at = crowd.posts + min(SAMPLE, 1 + int(growth * crowd.posts))
