"""Files a batch's first verdicts: the plain passes in blocks, and the others one by one."""

from collections.abc import Collection
from typing import NamedTuple

from pamas.engine.batch import PostBatch
from pamas.engine.decide.copies import as_a_copy
from pamas.engine.decide.edits import apply_deletion, apply_edit
from pamas.engine.decide.labels import apply_label
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.precedence import is_trusted
from pamas.engine.score import ScoreRequest
from pamas.records import DAY, Verdict
from pamas.state.blocks import put_in_blocks
from pamas.state.posts import Case


class Judged(NamedTuple):
    at: float
    post_id: str
    # None for a pass that is in a block.
    case: Case | None
    verdict: Verdict | None


def file_passes(
    updates: PostUpdates, batch: PostBatch, request: ScoreRequest, mentioned: Collection[str]
) -> list[Judged]:
    """Returns, in order, those that have a verdict to give or need records of their own.

    The latter include the `mentioned` ones, which other messages of the batch are about.
    """
    scored, entries, matcher = request.scored, updates.entries, updates.matcher
    matcher.load(batch.text_keys)
    passes, judged = [], []
    columns = request.rows, batch.ids, request.posts, request.arrivals, batch.text_keys
    for row, post_id, post, at, keys in zip(*columns, strict=True):
        copy = matcher.copy_for(post, at, None, keys) if matcher.may_match(keys) else None
        verdict = scored.verdicts.get(row)
        if copy or row in scored.cases or post_id in mentioned or entries[post_id].has_history:
            judged.append(Judged(at, post_id, case := scored.case(row), verdict))
            case.copy = copy
        else:
            passes.append(row)
            if verdict:
                judged.append(Judged(at, post_id, None, verdict))
    expires = max(request.arrivals) + updates.settings.retention.passed_days * DAY
    put_in_blocks(scored.block.take(passes), expires, updates.transaction)
    updates.out.counts["verdict", "pass"] += len(passes)
    return judged


def file_first_verdict(updates: PostUpdates, judged: Judged) -> None:
    """File a first verdict, then apply what came before it."""
    at, post_id, case, verdict = judged
    if case is None:
        updates.out.verdicts += [(at, verdict)] if verdict else []
        return
    entry, verdict = updates.touch(post_id, at), as_a_copy(updates, post_id, case, verdict)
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
