"""Which of several sources' labels stands: a trusted source's, and among equals the newest."""

from collections.abc import Callable, Collection
from typing import TypeVar

from pamas.records import Label

L = TypeVar("L")

_MOST_LABELS = 20


def is_trusted(source: str | None, trusted: Collection[str]) -> bool:
    return (source or "") in trusted


def with_answer(
    labels: list[L],
    source: str | None,
    answer: L | None,
    source_of: Callable[[L], str | None],
    trusted: Collection[str],
) -> list[L]:
    """The latest label of each source, ordered so that the last one stands.

    No answer withdraws that source's label. Without a source, it withdraws all that it may.
    """
    if answer is None and not source:
        outranks = () if is_trusted(source, trusted) else trusted
        return [each for each in labels if is_trusted(source_of(each), outranks)]
    kept = [each for each in labels if source_of(each) != source]
    if answer is not None:
        kept.append(answer)
    return sorted(kept, key=lambda each: is_trusted(source_of(each), trusted))[-_MOST_LABELS:]


def with_label(label: Label, labels: list[Label], trusted: Collection[str]) -> list[Label]:
    """
    >>> first, second = Label("p", "truthful", "mod"), Label("p", "deceptive", "report")
    >>> with_label(second, [first], {"mod"})[-1].source
    'mod'
    """
    answer = label if label.label else None
    return with_answer(labels, label.source, answer, lambda each: each.source, trusted)
