"""What a first verdict does to a post."""

from pamas.engine.decide.copies import as_a_copy
from pamas.engine.decide.deletions import apply_deletion
from pamas.engine.decide.edits import apply_edit
from pamas.engine.decide.labels import apply_label
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.messages import Visit
from pamas.engine.precedence import is_trusted
from pamas.records import Verdict
from pamas.state.posts import Case


def file_first_verdict(
    updates: PostUpdates, visit: Visit, case: Case, verdict: Verdict | None
) -> None:
    """File a first verdict, then apply what came before it."""
    post_id, at = visit.post_id, visit.at
    entry, verdict = updates.touch(post_id, at), as_a_copy(updates, visit, case, verdict)
    entry.case, updates.opened[post_id] = case, at
    updates.out.counts["verdict", "flag" if case.stands_flagged else "pass"] += 1
    if case.audited:
        updates.out.counts["post", "audited"] += 1
    if verdict is not None:
        updates.out.verdicts.append((at, verdict))
    if case.referral and not (case.copy and case.referral.is_uncertain):
        updates.referrer.refer(entry, at)
    labels, edit, is_deleted = entry.early_labels, entry.early_edit, entry.early_delete
    entry.early_labels, entry.early_edit, entry.early_delete = [], None, False
    edit_sent, entry.reworded_sent = entry.reworded_sent, 0.0
    # Trusted labels go first, so that one which they outrank never turns the verdict.
    for label in sorted(labels, key=lambda each: not is_trusted(each.source, updates.trusted)):
        apply_label(updates, label, at, entry.labels_sent[label.source or ""])
    if edit:
        apply_edit(updates, edit, at, edit_sent)
    if is_deleted:
        apply_deletion(updates, post_id, at)
