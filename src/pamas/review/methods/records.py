"""What a review is given, and what it gives back. All of it is plain data."""

from enum import StrEnum
from typing import Literal, Protocol

from msgspec import Struct

from pamas.agents.topology import Topology
from pamas.records import CoordinatorSummary, EvidenceInfo, Post

Task = Literal["disinformation", "checkworthy", "verifiable"]


class Failure(StrEnum):
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    UNAVAILABLE = "unavailable"
    RATE_LIMITED = "rate_limited"
    QUOTA = "quota"
    UNAUTHORISED = "unauthorised"
    NOT_FOUND = "not_found"
    REDIRECTED = "redirected"
    REJECTED = "rejected"
    # The server named a parameter that it does not take. Later requests leave it out.
    PARAMETER = "parameter"
    OVERFLOW = "overflow"
    CUT_OFF = "cut_off"
    INVALID = "invalid"
    REFUSED = "refused"
    BUDGET = "budget"
    DEADLINE = "deadline"
    # A source of evidence failed, and the others did not settle the matter.
    EVIDENCE_OUTAGE = "evidence_outage"
    # These are answers: the panel could not tell; no fact-check settles it; nothing to read.
    UNCERTAIN = "uncertain"
    NO_MATCH = "no_match"
    NO_WORDS = "no_words"


class Brief(Struct, frozen=True):
    """One post, as the fast path saw it."""

    post: Post
    # The numeric dimensions that were known, and what is typical of them on this feed.
    features: dict[str, float] = {}
    typical: dict[str, float] = {}
    author_items: tuple[str, ...] = ()
    # The fast path's auditors and groups; None for the built-in ones.
    topology: Topology | None = None
    # False for a post that is only to be compared with the fact-checks.
    is_uncertain: bool = True


class Turn(Struct, frozen=True):
    """One request to a model, and what came of it."""

    agent: str
    model: str
    round: int
    prompt: str
    # None if there was no usable reply; `failure` then says why.
    reply: str | None
    failure: str | None
    tokens: int


class Opinion(Struct, frozen=True):
    """The outcome of one review."""

    # Whether the task's question is answered with yes. None is an abstention, never a vote.
    decision: bool | None
    confidence: float = 0.5
    # None if there is none that agrees with the decision.
    reason: str | None = None
    # Why it abstained, as one of a few fixed words that can label a metric.
    failure: str | None = None
    # Signed evidence, by agent.
    votes: dict[str, float] = {}
    coordinator_summaries: tuple[CoordinatorSummary, ...] = ()
    agents_activated: int = 0
    agents_total: int = 0
    rounds: int = 0
    requests: int = 0
    tokens: int = 0
    tokens_saved_pct: float | None = None
    transcript: tuple[Turn, ...] = ()
    evidence: EvidenceInfo | None = None

    @property
    def is_debunk(self) -> bool:
        """A fact-check's verdict, which no track record discounts."""
        return bool(self.evidence and self.evidence["debunked"])


class Note(Struct, frozen=True):
    """What the decision-maker took from one mistake, or a summary of several."""

    text: str
    # The posts that it came from, so that an erasure can find it.
    post_ids: tuple[str, ...]


class Experience(Struct, frozen=True):
    """What labels have taught the hierarchy of language models."""

    # Each agent's row of a `Trust` record, flattened.
    trust: dict[str, tuple[float, ...]] = {}
    notes: tuple[Note, ...] = ()


class Budget(Protocol):
    """Asked before every request, retries included."""

    async def reserve(self, tokens: int) -> bool:
        """Set aside one request and that many tokens, if they are to be had."""

    def settle(self, reserved: int, used: int) -> None:
        """Say how many of them the request took."""


class Method(Protocol):
    # The method, task and models. A track record against human labels is kept under this name.
    name: str

    async def review(self, brief: Brief, experience: Experience, budget: Budget) -> Opinion:
        """Never raises for a failure of a server or a model."""

    async def learn(
        self, experience: Experience, brief: Brief, opinion: Opinion, truth: bool, budget: Budget
    ) -> Experience:
        """Take in a human label on a post that was reviewed. Most methods keep no memory."""
        return experience
