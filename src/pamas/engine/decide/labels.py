"""What a label does to a post, and what the trainer is told of it."""

from pamas.engine.decide.copies import set_copy
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.decide.verdicts import revise
from pamas.engine.messages import TRAINER_KEY, LabelsChanged, ReviewLabelled, Stage, decode_finding
from pamas.engine.precedence import with_label
from pamas.records import Label
from pamas.state.posts import Case


def apply_label(updates: PostUpdates, label: Label, at: float, sent: float) -> None:
    post_id, counts = label.post_id, updates.out.counts
    if label.label and label.source and updates.is_revoked(label.source):
        counts["label", "from_revoked_source"] += 1
        return
    if updates.is_erased(post_id, "label"):
        return
    entry = updates.touch(post_id, at)
    if entry.case and sent < entry.reworded_sent:
        counts["label", "for_old_wording"] += 1
        return
    entry.labels_sent[label.source or ""] = sent
    if (case := entry.case) is None or entry.post is None:
        entry.early_labels = with_label(label, entry.early_labels, updates.trusted)
        counts["label", "before_post"] += 1
        return
    if (labels := with_label(label, case.labels, updates.trusted)) == case.labels:
        counts["label", "repeated"] += 1
        return
    counts["label", label.label or "withdrawn"] += 1
    if case.flag and label.label and not case.labels:
        counts["flag", "confirmed" if label.label == "deceptive" else "cleared"] += 1
    was_flagged, case.labels = case.stands_flagged, labels
    if not labels:
        set_copy(updates, post_id, case, updates.matcher.copy_for(entry.post, at, case.copy))
    has_other_reason = case.campaign_verdict or case.deciding_copy or case.cites_wrongly
    is_restated = was_flagged and has_other_reason and not labels
    # A pass that was only below the cut said "deceptive", which a moderator has now denied.
    is_denied = (
        labels and not (case.stands_flagged or case.deleted) and case.history[-1].probability > 0.5
    )
    if case.stands_flagged != was_flagged or is_restated or is_denied:
        updates.publish(revise(post_id, case, "label", label, updates.agents), at)
    report_labels(updates, post_id, entry.post, case, labels, at)
    grade_review(updates, post_id, entry.post, case, at)


def report_labels(
    updates: PostUpdates, post_id: str, post: bytes, case: Case, labels: list[Label], at: float
) -> None:
    shown = case.flag is not None or case.flagged_by_models, case.audited, case.shown_chance
    key = example_key(post_id, case)
    report = LabelsChanged(at, key, labels, post, case.snapshot, case.subjects, *shown)
    if case.membership and case.membership.flagged and not report.flagged:
        report.flagged, report.share = True, 1 / case.membership.posts
    if case.copy and case.copy.flagged:
        report.flagged, report.copied = True, case.copy.text
    updates.out.hops[Stage.TRAINER].append((TRAINER_KEY, report))


def grade_review(updates: PostUpdates, post_id: str, post: bytes, case: Case, at: float) -> None:
    if (referral := case.referral) and referral.finding and referral.verdict:
        finding, key = decode_finding(referral.finding), example_key(post_id, case)
        if finding.opinion.is_debunk:
            return
        about = key, post_id, referral.digest, referral.log_odds
        graded = ReviewLabelled(at, *about, finding, post, case.snapshot)
        updates.out.hops[Stage.TRAINER].append((TRAINER_KEY, graded))


def example_key(post_id: str, case: Case) -> str:
    """Each wording of a post is an example of its own."""
    return f"{post_id}\0{case.wording}" if case.wording else post_id
