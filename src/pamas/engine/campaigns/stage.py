"""The one campaign stage. Its rings are in memory, and are rebuilt from the store when in doubt."""

from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from typing import Any

import numpy as np

from pamas.engine import messages
from pamas.engine.campaigns.auditors import CrowdExamples
from pamas.engine.campaigns.audits import audit_crowds, earn_audits
from pamas.engine.campaigns.crowds import Crowds
from pamas.engine.campaigns.index import Indexes, SimilarityIndex
from pamas.engine.campaigns.ring import ROW
from pamas.engine.campaigns.signatures import signatures_of
from pamas.engine.campaigns.sketches import digests
from pamas.engine.campaigns.tables import HEAD, JUST_ERASED, LABELLED_CROWDS, Head, Signatures
from pamas.engine.campaigns.touched import Touched
from pamas.engine.copies.register import Stragglers, find_earlier, register
from pamas.engine.messages import Accepted, CrowdGrew, Erased, ForCampaigns, Outbox, Visit
from pamas.records import DAY, HOUR, CampaignLabel
from pamas.settings import Settings
from pamas.state.posts import REVOKED, pair_key
from pamas.state.store import Transaction

# A post may be this far behind its author's erasure, having come by the longer road.
_OVERTAKEN_SECONDS = 60
_NO_POSTS = Signatures([], np.empty((0, ROW.itemsize), np.uint8), {})


class Campaigns:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # How many batches the rings and the examples have seen.
        self._batches = -1
        self._stragglers = Stragglers()

    def __call__(
        self, inbox: Sequence[ForCampaigns], transaction: Transaction, out: Outbox
    ) -> None:
        settings, head = self._settings, HEAD.get(transaction, "") or Head()
        if head.batches != self._batches:
            self._indexes = Indexes(settings, head, transaction)
            self._examples = CrowdExamples(transaction, settings.learning.frozen)
        # Until the end of this call, what is in memory matches nothing that is stored.
        self._batches, indexes = -1, self._indexes
        crowds = Crowds(Touched(settings, indexes, self._examples, transaction), out)
        # These two wait for the end, or they would break the runs of label counts into single ones.
        accepted = [each for each in inbox if type(each) is Accepted]
        grown = [each for each in inbox if type(each) is CrowdGrew]
        for kind, run in groupby((x for x in inbox if type(x) not in (Accepted, CrowdGrew)), type):
            some: list[Any] = list(run)
            if kind is Signatures:
                for posts in some:
                    earn_audits(head, self._add(posts, crowds, head, out))
            elif kind is Visit:
                visits = list(_without_repeats(some, indexes["image"]))
                for posts in signatures_of(visits, settings) if visits else ():
                    self._add(posts, crowds, head, out)
            elif kind is messages.LabelCounts:
                crowds.count_labels(some)
            elif kind is Erased:
                _erase(some, indexes, head, transaction)
            else:
                for message in some:
                    _handle(message, crowds, transaction, out)
        if accepted:
            at, keep = max(x.at for x in accepted), settings.retention.flagged_days * DAY
            searches = register(accepted, keep, transaction, out)
            if searches and settings.campaigns.enabled:
                find_earlier(searches, indexes["copy"], head, at, out)
                self._stragglers.watch(searches, at)
        if grown:
            audit_crowds(grown, crowds.membership, head, out)
        crowds.touched.save()
        indexes.save(_NO_POSTS, head, inbox[-1].at, transaction)
        self._batches = head.batches = head.batches + 1
        HEAD.put(transaction, "", head)

    def _add(self, posts: Signatures, crowds: Crowds, head: Head, out: Outbox) -> int:
        """Returns how many were not erased."""
        transaction = crowds.touched.transaction
        if len(posts := _not_erased(posts, head, transaction)):
            self._stragglers.recheck(posts, out)
            head.rechecks_owed = max(0, head.rechecks_owed - len(posts))
            crowds.add(posts)
            self._indexes.save(posts, head, float(posts.rows["at"].max()), transaction)
        return len(posts)


def _handle(message: ForCampaigns, crowds: Crowds, transaction: Transaction, out: Outbox) -> None:
    match message:
        case messages.CampaignLabelled(label=label):
            if label.label and label.source and REVOKED.get(transaction, label.source):
                out.counts["label", "from_revoked_source"] += 1
            else:
                crowds.label(label, message.at)
        case messages.RevokeSource(source=source, revoked=True):
            for name in LABELLED_CROWDS.ids_under(transaction, pair_key(source), "", None):
                LABELLED_CROWDS.delete(transaction, pair_key(source, name))
                crowds.label(CampaignLabel(name, None, source), message.at)
        case messages.CampaignReviewed():
            crowds.take_review(message.campaign_id, message.log_odds, message.at)
        case messages.NotifyMembers(at, name, after) if found := crowds.touched.get(name, at):
            crowds.membership.notify(*found, at, after)
        case messages.LeftCampaign():
            crowds.leave(message.post_id, message.at)
        case messages.ListCampaigns():
            out.replies[message.token] = crowds.membership.listing(message)


def _erase(orders: list[Erased], indexes: Indexes, head: Head, transaction: Transaction) -> None:
    authors, at = digests([each.author for each in orders]), max(each.at for each in orders)
    indexes.save(_NO_POSTS, head, at, transaction)
    indexes.erase(authors, transaction)
    for author, order in zip(authors.tolist(), orders, strict=True):
        JUST_ERASED.put(transaction, str(author), order.at, order.at + HOUR)
    head.erased_at = max(head.erased_at, at)


def _not_erased(posts: Signatures, head: Head, transaction: Transaction) -> Signatures:
    arrivals = posts.rows["at"] - _OVERTAKEN_SECONDS
    if arrivals.min() > head.erased_at:
        return posts
    keys = list(map(str, posts.rows["author"].tolist()))
    erased = JUST_ERASED.load(transaction, keys)
    return posts.take([n for n, x in enumerate(keys) if x not in erased or arrivals[n] > erased[x]])


def _without_repeats(visits: list[Visit], images: SimilarityIndex) -> Iterator[Visit]:
    """Dedupe has vouched for the other visits, but an answer about images may come twice."""
    post_ids = [each.post_id for each in visits]
    held = set(compress(post_ids, images.holds(digests(post_ids))))
    for visit in visits:
        if not (visit.is_fetched and visit.post_id in held):
            yield visit
        if visit.image_hashes:
            held.add(visit.post_id)
