"""The one campaign stage. Its rings are in memory, and are rebuilt from the store when in doubt."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from pamas.engine.campaigns.audits import audit_crowds, earn_audits
from pamas.engine.campaigns.crowds import Crowds
from pamas.engine.campaigns.examples import CrowdExamples
from pamas.engine.campaigns.index import Indexes, SimilarityIndex
from pamas.engine.campaigns.ring import ROW
from pamas.engine.campaigns.signatures import signatures_of
from pamas.engine.campaigns.sketches import digests, post_keys
from pamas.engine.campaigns.tables import (
    HEAD,
    JUST_ERASED,
    LABELLED_CROWDS,
    Head,
    Signatures,
    as_table,
    name_of,
)
from pamas.engine.copies.earlier import Stragglers, find_earlier, pay_for_rechecks
from pamas.engine.copies.register import register
from pamas.engine.messages import (
    Accepted,
    CampaignLabelled,
    CampaignReviewed,
    CrowdGrew,
    Erased,
    ForCampaigns,
    LabelCounts,
    LeftCampaign,
    ListCampaigns,
    NotifyMembers,
    Outbox,
    RevokeSource,
    Visit,
)
from pamas.records import CampaignLabel
from pamas.settings import Settings
from pamas.state.posts import REVOKED, pair_key
from pamas.state.store import Transaction
from pamas.state.windows import DAY, HOUR

# A post may be this far behind its author's erasure, having come by the longer road.
_OVERTAKEN_SECONDS = 60
_NO_POSTS = Signatures([], as_table(np.empty(0, ROW)), {})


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
        crowds = Crowds(settings, indexes, self._examples, transaction, out)
        # These two wait for the end, or they would break the runs of lessons into single ones.
        accepted = [each for each in inbox if type(each) is Accepted]
        grown = [each for each in inbox if type(each) is CrowdGrew]
        for kind, run in groupby((x for x in inbox if type(x) not in (Accepted, CrowdGrew)), type):
            messages: list[Any] = list(run)
            if kind is Visit:
                visits = list(_without_repeats(messages, indexes["image"]))
                for posts in signatures_of(visits, settings) if visits else ():
                    self._add(posts, crowds, head, transaction, out)
            elif kind is Signatures:
                for posts in messages:
                    earn_audits(head, self._add(posts, crowds, head, transaction, out))
            elif kind is LabelCounts:
                _count_labels(messages, [x for x in indexes.values() if x.kind != "copy"], crowds)
            elif kind is Erased:
                _erase(messages, indexes, head, transaction)
            else:
                for message in messages:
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

    def _add(
        self, posts: Signatures, crowds: Crowds, head: Head, transaction: Transaction, out: Outbox
    ) -> int:
        """Returns how many were not erased."""
        if len(posts := _not_erased(posts, head, transaction)):
            self._stragglers.recheck(posts, out)
            pay_for_rechecks(head, len(posts))
            crowds.add(posts)
            self._indexes.save(posts, head, float(posts.rows["at"].max()), transaction)
        return len(posts)


def _handle(message: ForCampaigns, crowds: Crowds, transaction: Transaction, out: Outbox) -> None:
    match message:
        case CampaignLabelled(label=label):
            if label.label and label.source and REVOKED.get(transaction, label.source):
                out.counts["label", "from_revoked_source"] += 1
            else:
                crowds.label(label, message.at)
        case RevokeSource(source=source, revoked=True):
            for name in LABELLED_CROWDS.ids_under(transaction, pair_key(source), "", None):
                LABELLED_CROWDS.delete(transaction, pair_key(source, name))
                crowds.label(CampaignLabel(name, None, source), message.at)
        case CampaignReviewed():
            crowds.take_review(message.campaign_id, message.log_odds, message.at)
        case NotifyMembers() if found := crowds.touched.get(message.campaign_id, message.at):
            crowds.membership.notify(*found, message.at, message.after)
        case LeftCampaign():
            crowds.leave(message.post_id, message.at)
        case ListCampaigns():
            out.replies[message.token] = crowds.membership.listing(message)


def _count_labels(
    lessons: Sequence[LabelCounts], indexes: Sequence[SimilarityIndex], crowds: Crowds
) -> None:
    """A label is noted on its post too, for a crowd that it has yet to join."""
    keys = [each.key for each in lessons]
    told = crowds.membership.campaigns_of(keys)
    found = [index.places_of(keys) for index in indexes]
    changed: list[list[int]] = [[] for _ in indexes]
    for lesson, *lasts in zip(lessons, *found, strict=True):
        names = [told[lesson.key]] if lesson.key in told else []
        for index, last, places in zip(indexes, lasts, changed, strict=True):
            for place in index.all_places(last) if last >= 0 else ():
                places.append(place)
                row = index.rows[place]
                row["label"] = max(-1, min(1, row["label"] + lesson.deceptive - lesson.truthful))
                names += [name_of(row["crowd"])] * bool(row["crowd"])
        wholes = dict(filter(None, (crowds.touched.get(name, lesson.at) for name in names)))
        for name in wholes:
            crowds.count_label(name, lesson.deceptive, lesson.truthful, lesson.at)
    for index, places in zip(indexes, changed, strict=True):
        if places:
            index.note_changed(np.array(places))
    crowds.reconsider(lessons[-1].at)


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
    places = images.places_of(post_keys([each.post_id for each in visits]))
    held = {each.post_id for each, place in zip(visits, places, strict=True) if place >= 0}
    for visit in visits:
        if not (visit.is_fetched and visit.post_id in held):
            yield visit
        if visit.image_hashes:
            held.add(visit.post_id)
