"""The feed's events, on their way to dedupe, the profiles and decide."""

from pamas.engine.messages.base import Timed
from pamas.records import Edit, Label, Post
from pamas.state.profiles import Sighting


class Arrival(Timed, tag=1):
    post: Post
    # When the feed took it, by the feed's clock.
    sent: float = 0.0
    edited_at: float | None = None


class Visit(Sighting, tag=2):
    """A post on its way round the profiles, with the keys that it is counted under."""

    at: float
    post_id: str
    author: str | None
    text: str | None
    link: str | None
    # Fields are sent by position, and format 1 had one here.
    unused: str | None
    # The views gathered so far.
    history: bytes = b""
    # For the campaign stage alone.
    sketch: bytes = b""
    image_hashes: tuple[str, ...] = ()
    account_age: float | None = None
    followers: float | None = None
    # Images that are yet to be hashed. The answer `is_fetched`, and keeps only its sketch's side.
    image_references: tuple[str, ...] = ()
    is_fetched: bool = False
    side: int = 0
    # By which its copies are known.
    text_keys: bytes = b""
    # For the campaign stage too: `ties_of` it, and sketches of its passages and attached text.
    ties: bytes = b""
    passages: bytes = b""
    attached: bytes = b""


class Labelled(Timed, tag=3):
    label: Label
    sent: float = float("inf")


class Edited(Timed, tag=14):
    edit: Edit
    sent: float


class Deleted(Timed, tag=15):
    post_id: str


class AliasUpdate(Timed, tag=16):
    """News of an alias: its post, that its post is deleted, or with neither, that it is erased."""

    alias: str
    post_id: str | None
    deleted: bool


class Erased(Timed, tag=17):
    author: str
    sent: float
    # The post that the removals have got to.
    after: str = ""
