"""What is kept about each post, and the tables of the stages that posts pass through."""

import msgspec
from msgspec import field

from pamas.records import Cause, Edit, Label, Post
from pamas.state.encoding import Stored
from pamas.state.table import Table, everywhere

# Those that a post's label says something about: its author, its item, and then the keys of its
# links' owners and of its contacts.
Subjects = tuple[str | None, ...]


class Snapshot(Stored):
    """What a first verdict rested on, apart from the post itself."""

    # The numeric dimensions, as `Features.packed` gives them.
    values: bytes
    author_items: tuple[str, ...]
    # The evidence of each auditor that routing woke.
    votes: dict[str, float]
    # As in `Reputation`.
    owners: tuple[str, ...] = ()
    # The part that it was flagged for, if any. `values` and what is learned are then of that part.
    passage: str = ""


class Revision(Stored):
    number: int
    action: str
    cause: Cause
    probability: float
    # The label or withdrawal that caused it.
    label: Label | None


class Weight(Stored):
    """What a reviewer's evidence is worth: it adds `weight * (evidence - centre)` log-odds."""

    weight: float
    centre: float


class Referral(Stored):
    """A post's request for a review, and what came of it."""

    # Of what the post says. A review of any other wording is ignored.
    digest: str
    log_odds: float
    cut: float
    # The encoded finding, once it has come, and the weight that it was given.
    finding: bytes | None = None
    weight: float = 0.0
    # Unless the reviewer abstained: the verdict that stands when no label does.
    verdict: bytes | None = None
    flagged: bool = False
    # False for a post that is only compared with the fact-checks.
    is_uncertain: bool = True


class Membership(Stored):
    """A post's part in a campaign."""

    campaign_id: str
    # Whether the campaign flags it, or has been cleared; None leaves it to the post's own verdict.
    flagged: bool | None = None
    verdict: bytes | None = None
    is_labelled: bool = False
    posts: int = 1
    # Whether its review counts for the whole campaign.
    is_representative: bool = False


class Copy(Stored):
    """The labelled post that this one is near-identical to, and takes its verdict from."""

    # The key of that post's text.
    text: str
    post_id: str
    # False for an author's repeat of a post that was cleared.
    flagged: bool


class Case(Stored):
    """How the model judged a post, last if it was edited, and what has happened since."""

    subjects: Subjects
    snapshot: bytes
    probability: float
    model_version: int
    calibrated: bool
    # The chance that it had of being shown to a moderator: 1 for a flag.
    shown_chance: float
    audited: bool
    # A flag as it was sent, to be restored if a label that retracted it is withdrawn.
    flag: bytes | None = None
    # The latest label of each source, in order of precedence. The last one stands.
    labels: list[Label] = field(default_factory=list)
    # Empty until there is a second.
    revisions: list[Revision] = field(default_factory=list)
    # How many edits have changed what the post says.
    wording: int = 0
    deleted: bool = False
    referral: Referral | None = None
    membership: Membership | None = None
    copy: Copy | None = None
    # The post that its latest verdict gave as `copy_of`.
    cites: str | None = None

    @property
    def history(self) -> list[Revision]:
        action = "flag" if self.flag else "pass"
        return self.revisions or [Revision(0, action, "post", round(self.probability, 6), None)]

    @property
    def flagged_by_models(self) -> bool:
        """After any review, and whatever the labels say."""
        if self.referral and self.referral.verdict:
            return self.referral.flagged
        return self.flag is not None

    @property
    def stands_flagged(self) -> bool:
        if self.deleted:
            return False
        if self.labels:
            return self.labels[-1].label == "deceptive"
        if copy := self.deciding_copy:
            return copy.flagged
        if self.membership and self.membership.flagged is not None:
            return self.membership.flagged
        return self.flagged_by_models

    @property
    def deciding_copy(self) -> Copy | None:
        """A label on its whole campaign outranks a copy's flag, but not its being cleared."""
        is_outranked = self.membership and self.membership.is_labelled
        return None if self.copy and self.copy.flagged and is_outranked else self.copy

    @property
    def cites_wrongly(self) -> bool:
        """Whether its standing flag gives as the reason a label that no longer applies."""
        copy = self.deciding_copy
        return self.stands_flagged and self.cites not in (None, copy and copy.post_id)

    @property
    def campaign_verdict(self) -> bytes | None:
        """It stands over the models' verdicts, and under labels on the post or its copies."""
        return self.membership.verdict if self.membership and not self.deciding_copy else None


class StoredPost(Stored):
    """All that is known under one post id. Labels, an edit or a deletion may come first."""

    post: bytes | None = None
    case: Case | None = None
    early_labels: list[Label] = field(default_factory=list)
    early_edit: Edit | None = None
    early_delete: bool = False
    edited_at: float = 0.0
    # When the feed took the latest new wording, and each source's label. Edits and labels come by
    # different roads, so these say which wording a label is about.
    reworded_sent: float = 0.0
    labels_sent: dict[str, float] = field(default_factory=dict)
    # The key of the block that it was first kept in, if any.
    block: bytes = b""

    @property
    def labels(self) -> list[Label]:
        return self.case.labels if self.case else self.early_labels

    @property
    def has_history(self) -> bool:
        """Whether anything came before its first verdict."""
        return bool(self.early_labels or self.early_edit or self.early_delete or self.edited_at)

    @property
    def matters(self) -> bool:
        """Whether it is kept as long as a flag. A campaign's member is, so an erasure finds it."""
        if (case := self.case) is None or case.labels:
            return bool(self.labels)
        was_uncertain = case.referral and case.referral.is_uncertain
        is_grouped = case.membership or case.copy
        return bool(case.flag or case.audited or case.revisions or was_uncertain or is_grouped)


class DomainProfile(Stored):
    """How moderators have labelled the posts that lead to one site, tenant or contact."""

    deceptive: int = 0
    truthful: int = 0

    def add(self, deceptive: int, truthful: int) -> None:
        # A withdrawal may outlive the profile that held its label.
        self.deceptive = max(0, self.deceptive + deceptive)
        self.truthful = max(0, self.truthful + truthful)


class Alias(Stored):
    """A post by the source's own id. Its deletion may be known before it is."""

    post_id: str | None
    deleted: bool
    # As its post does.
    matters: bool = True


def pair_key(owner: str, post_id: str = "") -> str:
    """The key in an index by source or author. Without a post id, the start of all of theirs."""
    return f"{len(owner)}:{owner}{post_id}"


def post_in(key: str) -> str:
    length, _, rest = key.partition(":")
    return rest[int(length) :]


# Posts and snapshots stay encoded where they are only passed along.
decode_post = msgspec.msgpack.Decoder(Post).decode
decode_snapshot = msgspec.msgpack.Decoder(Snapshot).decode

DOMAINS = Table("D", DomainProfile, everywhere)
MODEL_IN_USE = Table("V", int, everywhere)
LABELLED_BY = Table("B", bool, post_in)
WRITTEN_BY = Table("W", bool, post_in)
ALIASES = Table("G", Alias)
# When the feed took each recent erasure, by a digest of the author's id.
ERASED = Table("Q", float, everywhere)
# Erased posts, by the hash that picks the partition and a digest of the id.
GONE = Table("H", bool, lambda key: int(key.partition(":")[0]))
REVOKED = Table("K", bool, everywhere)
# Compressed, and apart from the post's entry, which every label and resend reads.
TRANSCRIPTS = Table("U", bytes)
STANDINGS = Table("Y", Weight, everywhere)
