"""What new posts, labels and reviews do to crowds."""

from operator import itemgetter
from typing import cast

import numpy as np

from pamas.engine.campaigns import tables, weighing
from pamas.engine.campaigns.audits import is_open_question
from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.membership import CampaignMembers, members_among, members_of
from pamas.engine.campaigns.ring import LIKENESSES
from pamas.engine.campaigns.sketches import post_keys
from pamas.engine.campaigns.tables import DECOY_KINDS, LOOSE_KINDS, SUSPECTED, Crowd, name_of
from pamas.engine.campaigns.touched import Touched
from pamas.engine.campaigns.weighing import LET_OFF, LEVELS, SAMPLE, Measured, is_ordinary
from pamas.engine.messages import CrowdGrew, LabelCounts, Outbox, Stage
from pamas.engine.precedence import with_answer
from pamas.records import DAY, CampaignLabel
from pamas.state.compiled import Ints
from pamas.state.posts import pair_key

_PROVEN_POSTS = 15
_MOST_RECONSIDERED = 5000


class Crowds:
    def __init__(self, touched: Touched, out: Outbox) -> None:
        self.touched, self.membership = touched, CampaignMembers(touched, out)
        self._crowds, self._indexes = touched.crowds, touched.indexes
        self._examples, self._transaction = touched.examples, touched.transaction
        self._settings, self._out, self._counts = touched.settings, out, out.counts
        # By crowd, the last post that brought others in. With two ties to it, it comes twice.
        self._last_posts: dict[str, int] = {}

    def add(self, posts: tables.Signatures) -> None:
        """Crowds take their new posts in the order of the feed, whatever the size of the batch."""
        self.touched.save()
        tasks = []
        for index in (self._indexes[kind] for kind in LIKENESSES if kind in posts.marks):
            scoring = self._examples.auditors.scoring(index.kind)
            found, left = index.add(posts, scoring, self._examples.known(index.kind))
            self._counts["crowd", "found"] += found
            tasks += [(place, index, task, joiners) for place, task, joiners in left]
        for _, index, task, joiners in sorted(tasks, key=itemgetter(0)):
            row = index.rows[joiners[-1] % len(index.rows)]
            name, at = name_of(row["crowd"]), float(row["at"])
            if task == weighing.LARGE:
                self._offer(name, at)
                continue
            self.touched.load([name])
            stored = self._crowds.get(name)
            if task == weighing.SUSPECT and (not stored or stored.is_tallied):
                self._crowds[name] = index.crowd_of(tables.number_of(name), joiners[-1])
                self._last_posts[name] = row["post"]
            else:
                self._count_in(index, name, joiners, at)
            self.touched.at[name] = at
            self._grow(index, name, self._crowds[name], joiners, at)

    def label(self, label: CampaignLabel, at: float) -> None:
        if (found := self.touched.get(label.campaign_id, at)) is None:
            self._counts["campaign_label", "unknown_campaign"] += 1
            return
        name, crowd = found
        before, answer = crowd.label, (label.source, label.label) if label.label else None
        trusted = self._settings.learning.trusted_sources
        labels = with_answer(crowd.labels, label.source, answer, itemgetter(0), trusted)
        if labels == crowd.labels:
            self._counts["campaign_label", "repeated"] += 1
            return
        self._counts["campaign_label", label.label or "withdrawn"] += 1
        crowd.labels = labels
        crowd.signatures = crowd.signatures or self._indexes[crowd.kind].signatures_of(crowd)
        if label.label and label.source:
            key, expires = pair_key(label.source, name), self.touched.expiry(crowd, at)
            tables.LABELLED_CROWDS.put(self._transaction, key, True, expires)
        self._examples.note(name, crowd, self._transaction)
        self._reconsider(at)
        if crowd.label != before:
            self._score(crowd)
            self._announce(name, crowd, at, enlists=bool(crowd.labels) or crowd.is_campaign)

    def count_labels(self, labelled: list[LabelCounts]) -> None:
        """Labels on posts. Each is noted on its post too, for a crowd that it has yet to join."""
        told = self.membership.campaigns_of(each.key for each in labelled)
        names = [[told[each.key]] if each.key in told else [] for each in labelled]
        posts = np.array([int(each.key) for each in labelled], np.int64)
        changes = [each.deceptive - each.truthful for each in labelled]
        for index in (self._indexes[kind] for kind in sorted(self._indexes.keys() - {"copy"})):
            for row, number in index.label(posts, changes):
                names[row].append(name_of(number))
        for counts, some in zip(labelled, names, strict=True):
            wholes = dict(filter(None, (self.touched.get(name, counts.at) for name in some)))
            for name, crowd in wholes.items():
                crowd.deceptive = max(0, crowd.deceptive + counts.deceptive)
                crowd.truthful = max(0, crowd.truthful + counts.truthful)
                self._weigh(name, crowd, counts.at)
                self._examples.note(name, crowd, self._transaction)
        self._reconsider(labelled[-1].at)

    def take_review(self, name: str, log_odds: float, at: float) -> None:
        if found := self.touched.get(name, at):
            found[1].review, found[1].speaker = log_odds, ""
            self._weigh(*found, at)

    def leave(self, post_id: str, at: float) -> None:
        if (name := self.membership.remove(post_id)) and (found := self.touched.get(name, at)):
            name, crowd = found
            if [crowd.speaker] == post_keys([post_id]):
                post_ids = members_of(self._indexes[crowd.kind], name, crowd, None, at)[:SAMPLE]
                self.membership.replace_representative(name, crowd, post_ids, at)

    def _reconsider(self, at: float) -> None:
        """Learn from the labels just given. A suspicion must not outlast those that taught it."""
        if self._examples.refit(self._transaction):
            names = SUSPECTED.ids_under(self._transaction, "", "", _MOST_RECONSIDERED)
            self.touched.load(names)
            for name in filter(self._crowds.__contains__, names):
                self.touched.at[name] = at
                self._weigh(name, self._crowds[name], at)

    def _count_in(self, index: SimilarityIndex, name: str, joiners: Ints, at: float) -> None:
        """`joiners` are the numbers of the posts that one post has brought in, itself last."""
        rows = index.rows.take(joiners % len(index.rows))
        if is_new := name not in self._crowds:
            self._crowds[name] = Crowd(cast(tables.Kind, index.kind), int(rows["side"][-1]))
            self._counts["crowd", "found"] += 1
        crowd, labels = self._crowds[name], rows["label"].tolist()
        crowd.is_tallied = False
        if crowd.is_taken_up:
            return
        self._count(name, crowd, index, joiners)
        crowd.latest = [*crowd.latest, *joiners.tolist()][-SAMPLE:]
        crowd.deceptive += labels.count(1)
        crowd.truthful += labels.count(-1)
        earlier = self._examples.like(crowd, index.signatures_of(crowd)) if is_new else None
        # Posts that are sent again after they expired make a crowd of the same name.
        if earlier and earlier != name and self.touched.get(earlier, at):
            # It stands alone again if the other expires.
            crowd.part_of, crowd.measured = earlier, self._crowds[earlier].measured

    def _count(self, name: str, crowd: Crowd, index: SimilarityIndex, joiners: Ints) -> None:
        rows = index.rows.take(joiners % len(index.rows))
        if self._last_posts.get(name) != (post := rows["post"][-1]):
            self._last_posts[name] = post
            crowd.posts += len(joiners)
            times = crowd.first_time, crowd.last_time, *rows["time"].tolist()
            if known := [x for x in times if x is not None and x >= weighing.YEAR_ONE]:
                crowd.first_time, crowd.last_time = min(known), max(known)

    def _grow(
        self, index: SimilarityIndex, name: str, crowd: Crowd, joiners: Ints, at: float
    ) -> None:
        """What follows from the new posts that it has counted."""
        now, is_due = int(joiners[-1]), crowd.posts >= crowd.weigh_at
        if crowd.is_taken_up:
            return
        if crowd.part_of and (found := self.touched.get(name, at)) and found[1] is not crowd:
            name, whole = found
            if crowd.kind in LOOSE_KINDS and is_due:
                measured = Measured(index.measure(crowd.latest, crowd.posts, now))
                crowd.is_taken_up = not whole.is_ordinary and is_ordinary(measured.values)
                crowd.weigh_at = weighing.next_weighing(crowd.posts, crowd.log_odds)
            # A post that has two kinds of tie to the campaign is counted by the first.
            if index.kind == whole.kind and not crowd.is_taken_up:
                self._count(name, whole, index, joiners)
            if whole.is_campaign and not crowd.is_taken_up:
                self._enlist(index, name, whole, joiners, at)
            return
        if is_due and not crowd.is_commonplace:
            self._take(crowd, index.measure(crowd.latest, crowd.posts, now))
            has_told = self._weigh(name, crowd, at, now)
            crowd.weigh_at = weighing.next_weighing(crowd.posts, crowd.log_odds)
            if has_told or crowd.is_taken_up:
                return
        if crowd.is_campaign:
            self._enlist(index, name, crowd, joiners, at)
            if crowd.posts >= 2 * crowd.published_at:
                self.membership.publish(name, crowd)
        elif crowd.posts >= max(weighing.LARGE_POSTS, 2 * crowd.offered_at):
            crowd.offered_at = crowd.posts
            if is_open_question(crowd):
                self._offer(name, at)

    def _offer(self, name: str, at: float) -> None:
        """As feedback, so that in a file the moment does not depend on where a batch ends."""
        if self._settings.audit_rate > 0:
            self._out.feedback.append((Stage.CAMPAIGN, tables.CAMPAIGN_KEY, CrowdGrew(at, name)))

    def _enlist(
        self, index: SimilarityIndex, name: str, crowd: Crowd, joiners: Ints, at: float
    ) -> None:
        post_ids = members_among(index, crowd, joiners % len(index.rows), joiners[-1], at)
        self.membership.add_members(name, crowd, post_ids, at)

    def _take(self, crowd: Crowd, stored: bytes) -> None:
        """Keep a new measurement, unless it is of others than those who made the crowd."""
        is_loose, measured = crowd.kind in LOOSE_KINDS, Measured(stored)
        seems_ordinary = crowd.kind in DECOY_KINDS and is_ordinary(measured.values)
        if self._is_diluted(crowd, measured) or (is_loose and crowd.label == "deceptive"):
            crowd.is_taken_up = is_loose and seems_ordinary
            crowd.is_taken_up &= not is_ordinary(crowd.measurement.values)
        # Or else a wave is using it as a decoy.
        elif seems_ordinary or not crowd.is_ordinary:
            crowd.is_ordinary, crowd.measured = seems_ordinary, stored

    def _is_diluted(self, crowd: Crowd, measured: Measured) -> bool:
        """A campaign that ordinary people have taken up is still the campaign that it was."""
        needed = 1 if crowd.kind in DECOY_KINDS else len(LEVELS)
        if crowd.level < needed or crowd.measurement.posts < _PROVEN_POSTS:
            return False
        return self._examples.auditors.log_odds(crowd.kind, measured.inputs) < LEVELS[needed - 1]

    def _score(self, crowd: Crowd) -> bool:
        """Whether its level has changed."""
        own = self._examples.auditors.log_odds(crowd.kind, crowd.measurement.inputs)
        votes = weighing.evidence_of_labels(crowd.deceptive, crowd.truthful)
        crowd.log_odds = own + crowd.review + votes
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
            expires = at + self._settings.retention.flagged_days * DAY
            SUSPECTED.put(self._transaction, name, True, expires)
        else:
            SUSPECTED.delete(self._transaction, name)
        index = self._indexes[crowd.kind]
        crowd.signatures = crowd.signatures or index.signatures_of(crowd)
        self.membership.notify(name, crowd, at)
        if enlists:
            self.membership.add_members(name, crowd, members_of(index, name, crowd, now, at), at)
        self.membership.publish(name, crowd)

    def _merge(self, name: str, crowd: Crowd, at: float, now: int | None) -> bool:
        """Posts that share a text often share a link too, and are one campaign, not two."""
        post_ids = members_of(self._indexes[crowd.kind], name, crowd, now, at)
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
