"""The one campaign stage. Its rings are in memory, and are rebuilt from the store when in doubt."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from statistics import fmean
from typing import cast

import numpy as np

from pamas.engine.campaigns.audits import audit_crowds, earn_audits
from pamas.engine.campaigns.candidates import Candidates, candidates_of, slices_of
from pamas.engine.campaigns.crowds import Crowds, name_of
from pamas.engine.campaigns.examples import CrowdExamples
from pamas.engine.campaigns.fetched import without_repeats
from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.listing import list_campaigns
from pamas.engine.campaigns.members import Members
from pamas.engine.campaigns.sketches import digests
from pamas.engine.campaigns.tables import HEAD, JUST_ERASED, LABELLED_CROWDS, Head, RingKind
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

# Where its post is among the visits, the index, the crowd, and those who join it.
Joining = tuple[int, SimilarityIndex, str, list[tuple[int, float, int]]]


class Campaigns:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._indexes: dict[RingKind, SimilarityIndex] = {}
        self._examples: CrowdExamples | None = None
        self._batches = -1
        self._stragglers = Stragglers()

    def __call__(
        self, inbox: Sequence[ForCampaigns], transaction: Transaction, out: Outbox
    ) -> None:
        head = HEAD.get(transaction, "") or Head()
        if head.batches != self._batches or self._examples is None:
            self._indexes, self._examples = (
                {},
                CrowdExamples(transaction, self._settings.learning.frozen),
            )
        # Until the end of this call, what is in memory matches nothing that is stored.
        self._batches, crowd_examples = -1, self._examples

        def index_of(kind: RingKind) -> SimilarityIndex:
            if kind not in self._indexes:
                self._indexes[kind] = SimilarityIndex(kind, self._settings, head, transaction)
            return self._indexes[kind]

        members = Members(index_of, transaction)
        crowds = Crowds(self._settings, members, crowd_examples, transaction, out)
        # These two wait for the end, or they would break the runs of lessons into single ones.
        accepted = [each for each in inbox if type(each) is Accepted]
        grown = [each for each in inbox if type(each) is CrowdGrew]
        for kind, run in groupby((x for x in inbox if type(x) not in (Accepted, CrowdGrew)), type):
            messages = list(run)
            if kind is Visit:
                visits = _not_erased(cast(list[Visit], messages), head, transaction)
                visits = without_repeats(visits, index_of)
                self._stragglers.recheck(visits, out)
                pay_for_rechecks(head, len(visits))
                earn_audits(head, sum(not each.is_fetched for each in visits))
                for some in slices_of(visits):
                    candidates = candidates_of(some, fmean(self._settings.rating_scale))
                    _gather(some, [(index_of(each.kind), each) for each in candidates], crowds)
                continue
            indexes = [
                index_of(cast(RingKind, each)) for each in sorted({*head.posts, *self._indexes})
            ]
            if kind is LabelCounts:
                _count_labels(
                    cast(list[LabelCounts], messages),
                    [x for x in indexes if x.kind != "copy"],
                    crowds,
                )
            elif kind is Erased:
                _erase(cast(list[Erased], messages), indexes, head, transaction)
            for message in messages:
                match message:
                    case CampaignLabelled(label=label):
                        if label.label and label.source and REVOKED.get(transaction, label.source):
                            out.counts["label", "from_revoked_source"] += 1
                        else:
                            crowds.label(label, message.at)
                    case RevokeSource(revoked=True):
                        _revoke(message, crowds, transaction)
                    case CampaignReviewed():
                        crowds.take_review(message.campaign_id, message.log_odds, message.at)
                    case NotifyMembers() if found := crowds.touched.get(
                        message.campaign_id, message.at
                    ):
                        crowds.membership.notify(*found, message.at, message.after)
                    case LeftCampaign():
                        crowds.leave(message.post_id, message.at)
                    case ListCampaigns():
                        crowds.touched.save()
                        out.replies[message.token] = list_campaigns(
                            message, crowds, members, transaction
                        )
        if accepted:
            at, keep = max(x.at for x in accepted), self._settings.retention.flagged_days * DAY
            if (
                searches := register(accepted, keep, transaction, out)
            ) and self._settings.campaigns.enabled:
                find_earlier(searches, index_of("copy"), head, at, transaction, out)
                self._stragglers.watch(searches, at)
        if grown:
            audit_crowds(
                grown, crowds.membership, crowds.touched, members, index_of("copy"), head, out
            )
        crowds.touched.save()
        for index in self._indexes.values():
            index.save(head, inbox[-1].at, transaction)
        self._batches = head.batches = head.batches + 1
        HEAD.put(transaction, "", head)


def _gather(
    visits: Sequence[Visit], candidates: list[tuple[SimilarityIndex, Candidates]], crowds: Crowds
) -> None:
    """Crowds take their new posts in the order of the feed, whatever the size of the batch."""
    joinings = [each for index, some in candidates for each in _add(index, some, visits)]
    crowds.touched.load(name for _, _, name, _ in joinings)
    for place, index, name, joiners in sorted(joinings, key=itemgetter(0)):
        crowds.join(index, name, joiners, visits[place].post_id, visits[place].at)


def _add(
    index: SimilarityIndex, candidates: Candidates, visits: Sequence[Visit]
) -> Iterator[Joining]:
    first, post_ids = index.last + 1, [visits[place].post_id for place in candidates.order]
    if index.kind == "copy":
        index.keep(candidates.rows, candidates.signatures, post_ids)
        return
    joined = index.ring.rows.take(index.add(candidates.rows, candidates.signatures, post_ids))
    joined = joined.take(np.lexsort((joined["number"], joined["joined"])))
    rows = list(zip(*(joined[name].tolist() for name in ("number", "time", "label")), strict=True))
    # Those that one post brought in are together, and that post is the last of them.
    ends, start = np.flatnonzero(joined["number"] == joined["joined"]), 0
    for end, crowd in zip(ends.tolist(), joined["crowd"][ends].tolist(), strict=True):
        yield candidates.order[rows[end][0] - first], index, name_of(crowd), rows[start : end + 1]
        start = end + 1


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
                row = index.ring.rows[place]
                row["label"] = max(-1, min(1, row["label"] + lesson.deceptive - lesson.truthful))
                names += [name_of(row["crowd"])] * bool(row["crowd"])
        wholes = dict(filter(None, (crowds.touched.get(name, lesson.at) for name in names)))
        for name in wholes:
            crowds.count_label(name, lesson.deceptive, lesson.truthful, lesson.at)
    for index, places in zip(indexes, changed, strict=True):
        index.note_changed(np.array(places, np.int64))
    crowds.reconsider(lessons[-1].at)


def _revoke(ban: RevokeSource, crowds: Crowds, transaction: Transaction) -> None:
    for name in LABELLED_CROWDS.ids_under(transaction, pair_key(ban.source), "", None):
        LABELLED_CROWDS.delete(transaction, pair_key(ban.source, name))
        crowds.label(CampaignLabel(name, None, ban.source), ban.at)


def _erase(
    orders: Sequence[Erased],
    indexes: Sequence[SimilarityIndex],
    head: Head,
    transaction: Transaction,
) -> None:
    authors, at = digests([each.author for each in orders]), max(each.at for each in orders)
    for index in indexes:
        index.save(head, at, transaction)
        index.erase(authors, transaction)
    for author, order in zip(authors.tolist(), orders, strict=True):
        JUST_ERASED.put(transaction, str(author), order.at, order.at + HOUR)
    head.erased_at = max(head.erased_at, at)


def _not_erased(visits: list[Visit], head: Head, transaction: Transaction) -> list[Visit]:
    if min(each.at for each in visits) > head.erased_at + _OVERTAKEN_SECONDS:
        return visits
    keys = list(map(str, digests([each.author or "" for each in visits]).tolist()))
    erased = JUST_ERASED.load(transaction, keys)
    return [
        visit
        for visit, key in zip(visits, keys, strict=True)
        if key not in erased or visit.at > erased[key] + _OVERTAKEN_SECONDS
    ]
