"""What is kept about each post, and the list of all tables."""

from pamas.records import Label, Post
from pamas.state.profiles import AuthorProfile, Context, EchoProfile, ItemProfile, Labels
from pamas.state.table import Table
from pamas.state.windows import Stored


class Subjects(Stored):
    """The keys under which a post is counted; None where it has no such thing."""

    author: str | None
    item: str | None
    text: str | None
    link: str | None
    domain: str | None


class Case(Stored):
    """A post's first verdict, what it rested on, and what has happened since."""

    subjects: Subjects
    context: Context
    # The evidence of each auditor that routing woke.
    votes: dict[str, float]
    probability: float
    model_version: int
    # A flag as it was sent, to be restored if a label that retracted it is withdrawn.
    flag: bytes | None
    revision: int = 0
    label: Label | None = None

    @property
    def stands_flagged(self) -> bool:
        return self.label.label == "deceptive" if self.label else self.flag is not None


class Example(Stored):
    """A labelled post, with its history and votes as they were at verdict time."""

    post: Post
    context: Context
    votes: dict[str, float]
    deceptive: bool
    source: str | None


class TrainerState(Stored):
    """Examples are numbered as they come; those from `learned` to `logged` await a version."""

    version: int = 0
    oldest: int = 0
    logged: int = 0
    learned: int = 0
    # Labels received since the last version, and when the first of them came.
    waiting: int = 0
    waiting_since: float = 0.0
    # When the model was first found to hold a label that no longer stands.
    stale_since: float | None = None
    logged_at_refit: int = 0
    # Changes to label counts that go out with the next version, by subject and key.
    lessons: dict[str, dict[str, Labels]] = {}  # noqa: RUF012 (msgspec copies the default)


POSTS = Table("P", Post)
CASES = Table("C", Case)
EARLY_LABELS = Table("W", list[Label])
AUTHORS = Table("A", AuthorProfile)
ITEMS = Table("I", ItemProfile)
TEXTS = Table("T", EchoProfile)
LINKS = Table("L", EchoProfile)
DOMAINS = Table("D", Labels)
MODEL_IN_USE = Table("V", int)
EXAMPLES = Table("E", Example)
EXAMPLE_NUMBERS = Table("N", int)
TRAINER = Table("R", TrainerState)
