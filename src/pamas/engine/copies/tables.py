"""The labelled texts, and the posts that are their copies."""

from msgspec import field

from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.copies.wording import KEY_BYTES, Wording
from pamas.state.encoding import Stored
from pamas.state.table import Table


class TextLabel(Stored):
    """A label that the trainer has accepted, on one post with this text."""

    # The post's id, and which wording of it if it has been edited.
    key: str
    at: float
    deceptive: bool
    is_trusted: bool
    # Digests: see `rules`.
    author: int
    particulars: bytes
    # The item, if the post is a review of one.
    rated_item: str | None
    # Spammers copy other people's comments, and put the advert in their own name.
    is_about_profile: bool = False

    @property
    def post_id(self) -> str:
        return self.key.partition("\0")[0]


class LabelledText(Stored):
    # Its tokens are kept only with a deceptive label, since only that reaches near copies.
    wording: Wording
    labels: list[TextLabel] = field(default_factory=list)

    @property
    def has_deceptive(self) -> bool:
        return any(each.deceptive for each in self.labels)


def _route(key: str) -> str | None:
    """An entry of `COPIES` is with its post, and every partition has all the others."""
    return key[1 + 2 * KEY_BYTES :] if key[0] == "c" else None


# The campaign stage's own record, by the key of the whole text; and the texts of each label.
REGISTER = Table("Fl", LabelledText, lambda _: CAMPAIGN_KEY)
TEXTS_OF_LABEL = Table("Fk", list[str], lambda _: CAMPAIGN_KEY)

# Every partition's copy of the register.
LABELLED_TEXTS = Table("Jt", LabelledText, _route)
# The latest texts with a deceptive label, by the key of their start or end.
TEXTS_BY_END = Table("Je", list[str], _route)
# Has one entry once there is any labelled text: a checksum of the changes so far.
CHECKSUM = Table("Ja", int, _route)
# By the key of the labelled text, then the id of the post that takes its verdict from it.
COPIES = Table("Jc", bool, _route)
