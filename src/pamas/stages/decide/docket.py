"""The posts that one batch touches, and what labels, reviews, edits and deletions do to them."""

from collections.abc import Callable, Sequence

from pamas.records import Edit, Label, Post, Verdict
from pamas.settings import Retention
from pamas.stages.edits import edited, revisit, says_the_same
from pamas.stages.erasure import is_gone
from pamas.stages.memberships import membership_of
from pamas.stages.messages import (
    TRAINER_KEY,
    Enlisted,
    Graded,
    Left,
    Opined,
    Outbox,
    Report,
    Reviewed,
    Stop,
    Visit,
)
from pamas.stages.review.findings import decode_finding, file_finding
from pamas.stages.review.referrals import Referrer
from pamas.stages.trainer.track_record import UNTRIED, evidence_of
from pamas.stages.verdicts import record, revise
from pamas.state.campaigns.tables import CAMPAIGN_KEY
from pamas.state.ledger import (
    LABELLED_BY,
    POSTS,
    REVOKED,
    STANDINGS,
    TRANSCRIPTS,
    WRITTEN_BY,
    Case,
    Entry,
    Membership,
    decode_post,
    encode,
    pair_key,
)
from pamas.state.store import Draft
from pamas.state.windows import DAY

_MOST_LABELS = 20

Judge = Callable[[Visit, Post], tuple[Case, Verdict]]


class Docket:
    def __init__(
        self,
        ids: Sequence[str],
        draft: Draft,
        out: Outbox,
        agents: int,
        cut: float,
        judge: Judge,
        referrer: Referrer,
    ) -> None:
        self.entries = POSTS.load(draft, ids)
        self._touched: dict[str, float] = {}
        self._opened: dict[str, float] = {}
        self._revoked: dict[str, bool] = {}
        self._draft = draft
        self._out = out
        self._agents = agents
        self._cut = cut
        self._judge = judge
        self._referrer = referrer

    def open(self, post_id: str, case: Case, verdict: Verdict | None, at: float) -> None:
        """File a first verdict, then apply what came before it."""
        entry = self._touch(post_id, at)
        entry.case, self._opened[post_id] = case, at
        self._out.counts["verdict", "flag" if case.flag else "pass"] += 1
        if case.audited:
            self._out.counts["post", "audited"] += 1
        if verdict is not None:
            self._out.verdicts.append((at, verdict))
        if case.referral:
            self._referrer.refer(entry, at)
        labels, edit, is_deleted = entry.early_labels, entry.early_edit, entry.early_delete
        entry.early_labels, entry.early_edit, entry.early_delete = [], None, False
        edit_sent, entry.reworded_sent = entry.reworded_sent, 0.0
        for label in labels:
            self.label(label, at, entry.labels_sent[label.source or ""])
        if edit:
            self.edit(edit, at, edit_sent)
        if is_deleted:
            self.delete(post_id, at)

    def label(self, label: Label, at: float, sent: float) -> None:
        post_id, counts = label.post_id, self._out.counts
        if label.label and label.source and self._is_revoked(label.source):
            counts["label", "from_revoked_source"] += 1
            return
        if self._is_erased(post_id, "label"):
            return
        entry = self._touch(post_id, at)
        if entry.case and sent < entry.reworded_sent:
            counts["label", "for_old_wording"] += 1
            return
        entry.labels_sent[label.source or ""] = sent
        if (case := entry.case) is None or entry.post is None:
            entry.early_labels = with_label(label, entry.early_labels)
            counts["label", "before_post"] += 1
            return
        if (labels := with_label(label, case.labels)) == case.labels:
            counts["label", "repeated"] += 1
            return
        counts["label", label.label or "withdrawn"] += 1
        if case.flag and label.label and not case.labels:
            counts["flag", "confirmed" if label.label == "deceptive" else "cleared"] += 1
        was_flagged, case.labels = case.stands_flagged, labels
        is_back_with_campaign = was_flagged and case.campaign_verdict and not labels
        if case.stands_flagged != was_flagged or is_back_with_campaign:
            self._publish(revise(post_id, case, "label", label, self._agents), at)
        self._report(post_id, entry.post, case, labels, at)
        self._grade(post_id, entry.post, case, at)

    def review(self, review: Reviewed) -> None:
        post_id, at, counts = review.post_id, review.at, self._out.counts
        entry = self.entries.get(post_id) or Entry()
        referral = (case := entry.case) and case.referral
        if (
            not (entry.post and case and referral)
            or referral.digest != review.digest
            or case.deleted
        ):
            counts["review", "outdated"] += 1
            return
        if referral.finding:
            counts["review", "repeated"] += 1
            return
        self._touch(post_id, at)
        if review.transcript:
            TRANSCRIPTS.put(self._draft, post_id, review.transcript)
        standing = STANDINGS.get(self._draft, review.finding.reviewer) or UNTRIED
        verdict = file_finding(post_id, case, referral, review.finding, standing)
        if verdict is None:
            counts["review", "abstained" if referral.is_uncertain else "checked"] += 1
            return
        self._opine(case, at)
        if case.labels:
            counts["review", "after_label"] += 1
            self._grade(post_id, entry.post, case, at)
        elif case.campaign_verdict:
            counts["review", "of_campaign"] += 1
        else:
            counts["review", "upheld" if referral.flagged == bool(case.flag) else "turned"] += 1
            self._publish(record(verdict, case, "review", None), at)

    def enlist(self, news: Enlisted) -> None:
        post_id, at = news.post_id, news.at
        entry = self.entries.get(post_id) or Entry()
        if (case := entry.case) is None or entry.post is None:
            self._leave(post_id, at)
            return
        self._touch(post_id, at)
        was_flagged, before = case.stands_flagged, case.membership
        after = case.membership = membership_of(post_id, case, news.notice, self._cut, self._agents)
        after.posts, after.speaks = news.notice.posts, news.speaks or bool(before and before.speaks)
        if news.speaks and case.deleted:
            self._leave(post_id, at)
        elif news.speaks:
            self._refer_for_campaign(entry, case, at)
        if case.labels or case.deleted:
            return
        # A flag that stays is sent again if its campaign comes or goes, since its reasons differ.
        cited, cites = (x.campaign_id if x and x.flagged else None for x in (before, after))
        if case.stands_flagged != was_flagged or cited != cites:
            self._publish(revise(post_id, case, "campaign", None, self._agents), at)
        if not after.speaks and case.referral and case.referral.is_uncertain:
            self._referrer.recall(post_id, case.referral, at)

    def edit(self, edit: Edit, at: float, sent: float) -> None:
        if self._is_erased(edit.post.id, "edit"):
            return
        entry, counts = self._touch(edit.post.id, at), self._out.counts
        if (old := entry.case) is None or entry.post is None:
            both = [each for each in (entry.early_edit, edit) if each]
            first, *_, last = sorted(both * 2, key=lambda each: each.edited_at)
            entry.early_edit = Edit(edited(first.post, last.post), last.edited_at)
            entry.reworded_sent = max(entry.reworded_sent, sent)
            counts["edit", "before_post"] += 1
            return
        before = decode_post(entry.post)
        after, is_stale = edited(before, edit.post), edit.edited_at < entry.edited_at
        entry.edited_at = max(entry.edited_at, edit.edited_at)
        if is_stale or old.deleted or after == before:
            counts["edit", "ignored"] += 1
            return
        counts["edit", "scored"] += 1
        is_reworded = not says_the_same(before, after)
        early = [x for x in old.labels if is_reworded and entry.labels_sent[x.source or ""] > sent]
        if early:  # these overtook the edit, and are about its wording
            rest = [label for label in old.labels if label not in early]
            self._report(after.id, entry.post, old, rest, at)
        case, verdict = self._judge(revisit(old, before, after, at, self._draft), after)
        entry.post, entry.case, case.revisions = encode(after), case, old.history
        # Rewording does not take a post out of a campaign, but does end its being cleared with one.
        case.membership = old.membership
        if is_reworded and old.membership and old.membership.flagged is False:
            case.membership = Membership(old.membership.campaign_id)
        if old.referral:
            self._referrer.recall(after.id, old.referral, at)
            if is_reworded or not case.referral:
                TRANSCRIPTS.delete(self._draft, after.id)
        self._refer_edited(entry, case, old, at)
        if not is_reworded:
            case.labels, case.wording = old.labels, old.wording
        else:
            case.wording, entry.reworded_sent = old.wording + 1, sent
            for label in old.labels:
                LABELLED_BY.delete(self._draft, pair_key(label.source or "", after.id))
        if case.campaign_verdict and not case.labels:
            if case.stands_flagged or old.stands_flagged:
                self._publish(revise(after.id, case, "edit", None, self._agents), at)
        elif not case.labels:
            if old.stands_flagged and not case.flag:
                verdict["action"] = "retract"
            self._publish(record(verdict, case, "edit", None), at)
        for label in early:
            self.label(label, at, entry.labels_sent[label.source or ""])

    def delete(self, post_id: str, at: float) -> None:
        if self._is_erased(post_id, "delete"):
            return
        entry = self._touch(post_id, at)
        if (case := entry.case) is None:
            entry.early_delete = True
            self._out.counts["delete", "before_post"] += 1
            return
        self._out.counts["delete", "repeated" if case.deleted else "applied"] += 1
        was_flagged, case.deleted = case.stands_flagged, True
        if case.referral:
            self._referrer.recall(post_id, case.referral, at)
            if case.membership and case.membership.speaks and not case.referral.finding:
                self._leave(post_id, at)
        if was_flagged:
            self._publish(revise(post_id, case, "delete", None, self._agents), at)

    def close(self, retention: Retention) -> None:
        """Write the entries back."""
        briefly = retention.passed_days * DAY
        longer = max(briefly, retention.flagged_days * DAY)
        for post_id, at in self._touched.items():
            entry = self.entries[post_id]
            case, labels = entry.case, entry.case.labels if entry.case else entry.early_labels
            matters = labels or (case and _matters(case))
            if entry.labels_sent:
                sources = [label.source or "" for label in labels]
                entry.labels_sent = {source: entry.labels_sent[source] for source in sources}
            expires = at + (longer if matters else briefly)
            POSTS.put(self._draft, post_id, entry, expires)
            is_reviewed = case and case.referral and case.referral.finding
            if is_reviewed and (transcript := TRANSCRIPTS.get(self._draft, post_id)):
                TRANSCRIPTS.put(self._draft, post_id, transcript, expires)
            # Dedupe has indexed a new post for just as long.
            if case and case.subjects[0] and (matters or self._opened.get(post_id) != at):
                WRITTEN_BY.put(self._draft, pair_key(case.subjects[0], post_id), True, expires)
            for label in labels:
                if label.source:
                    LABELLED_BY.put(self._draft, pair_key(label.source, post_id), True, expires)

    def _refer_for_campaign(self, entry: Entry, case: Case, at: float) -> None:
        if case.referral and case.referral.verdict:
            self._opine(case, at)
        else:
            self._referrer.refer_at_once(entry, case, self._cut, at)

    def _refer_edited(self, entry: Entry, case: Case, old: Case, at: float) -> None:
        """An edit neither loses a campaign its review, nor gets it another."""
        if (membership := case.membership) and old.referral and old.referral.finding:
            membership.speaks = False
        if membership and membership.speaks:
            case.referral = None
            self._referrer.refer_at_once(entry, case, self._cut, at)
        elif not (case.campaign_verdict and case.referral and case.referral.is_uncertain):
            self._referrer.refer(entry, at)

    def _leave(self, post_id: str, at: float) -> None:
        self._out.hops[Stop.CAMPAIGN].append((CAMPAIGN_KEY, Left(at, post_id)))

    def _opine(self, case: Case, at: float) -> None:
        referral, membership = case.referral, case.membership
        if membership and membership.speaks and referral and referral.finding:
            shift = referral.weight * evidence_of(decode_finding(referral.finding).opinion)
            opined = Opined(at, membership.campaign_id, shift)
            self._out.hops[Stop.CAMPAIGN].append((CAMPAIGN_KEY, opined))

    def _touch(self, post_id: str, at: float) -> Entry:
        self._touched[post_id] = at
        return self.entries.get(post_id) or self.entries.setdefault(post_id, Entry())

    def _is_erased(self, post_id: str, kind: str) -> bool:
        if post_id in self.entries or not is_gone(post_id, self._draft):
            return False
        self._out.counts[kind, "erased"] += 1
        return True

    def _report(
        self, post_id: str, post: bytes, case: Case, labels: list[Label], at: float
    ) -> None:
        shown = case.flag is not None or case.flagged_by_models, case.audited, case.shown_chance
        key = example_key(post_id, case)
        report = Report(at, key, labels, post, case.snapshot, case.subjects, *shown)
        if case.membership and case.membership.flagged and not (report.flagged or case.audited):
            report.flagged, report.share = True, 1 / case.membership.posts
        self._out.hops[Stop.TRAINER].append((TRAINER_KEY, report))

    def _grade(self, post_id: str, post: bytes, case: Case, at: float) -> None:
        if (referral := case.referral) and referral.finding and referral.verdict:
            finding, key = decode_finding(referral.finding), example_key(post_id, case)
            if finding.opinion.is_debunk:
                return
            about = key, post_id, referral.digest, referral.log_odds
            graded = Graded(at, *about, finding, post, case.snapshot)
            self._out.hops[Stop.TRAINER].append((TRAINER_KEY, graded))

    def _publish(self, verdict: Verdict, at: float) -> None:
        self._out.verdicts.append((at, verdict))
        self._out.counts["revision", verdict["action"]] += 1

    def _is_revoked(self, source: str) -> bool:
        if source not in self._revoked:
            self._revoked[source] = bool(REVOKED.get(self._draft, source))
        return self._revoked[source]


def _matters(case: Case) -> bool:
    """A campaign's member is kept as long as its roster is, so that an erasure finds it there."""
    was_uncertain = case.referral and case.referral.is_uncertain
    return bool(case.flag or case.audited or case.revisions or was_uncertain or case.membership)


def example_key(post_id: str, case: Case) -> str:
    """Each wording of a post is an example of its own."""
    return f"{post_id}\0{case.wording}" if case.wording else post_id


def with_label(label: Label, labels: list[Label]) -> list[Label]:
    """A withdrawal that names a source takes back that source's label; any other, all."""
    others = [each for each in labels if each.source != label.source]
    return [*others, label][-_MOST_LABELS:] if label.label else others if label.source else []
