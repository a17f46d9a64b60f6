"""How a label reaches the copies of its post."""

from pamas.engine.copies.tables import LabelledText
from pamas.engine.messages.base import Timed


class Accepted(Timed, tag=70):
    """The trainer now counts this label on a post, in place of any other; None is no label."""

    # As in `LabelsChanged`.
    key: str
    # The post's text, with that one label.
    text: LabelledText | None
    # The key of the labelled text that the post had been flagged as a copy of.
    copied: str | None = None


class TextChanged(Timed, tag=71):
    """The labels that a text now has."""

    key: str
    text: LabelledText
    # Whether the posts that take their verdict from it may now deserve another.
    affects_copies: bool


class Recheck(Timed, tag=72):
    """Compare this post with the labelled texts again."""

    post_id: str


class RecheckCopies(Timed, tag=73):
    key: str
    # The post that the checks have got to.
    after: str
