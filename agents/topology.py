"""Which auditors exist, what each may see, and which coordinator it reports to."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from pamas.errors import PamasError, suggestion
from pamas.state.features.catalogue import CATALOGUE

Names = dict[str, tuple[str, ...]]

MOST_AUDITORS, MOST_DIMENSIONS = 64, 4

DEFAULT_AUDITORS: Names = {
    "wording": ("words", "solicitation", "repeated_phrases"),
    "spelling": ("characters", "shouting", "disguised_letters"),
    "reputation": ("author_labels", "author_posts", "habitual_posts_1h"),
    "tempo": ("posts_1h", "posts_24h", "posts_30d", "gap"),
    "outlier": ("rating", "rating_deviation", "item_mean_rating", "sentiment_mismatch"),
    "audience": ("engagement", "shares_per_like", "account_posts"),
    "target": ("item_labels", "item_burst", "item_new_authors", "item_posts"),
    "headline": ("title_words", "title_characters", "title_shouting"),
    "account": ("account_age", "followers", "follower_ratio", "verified"),
    "habits": (
        "author_mean_rating",
        "author_rating_variance",
        "author_extreme_share",
        "author_length_variance",
    ),
    "emotion": ("sentiment", "emotional_intensity", "first_person"),
    "portfolio": ("author_items", "author_posts"),
    "sources": ("domains", "link_text", "domain_labels", "links"),
    "echo": ("text_repeats", "link_repeats"),
    "prose": ("length", "readability", "specificity", "hedging"),
    "attached_text": ("attached_words", "quoted_words"),
    "profile_text": ("name_words", "bio_words"),
    "addressing": ("mentioned_accounts", "contact_details"),
}

# Each group mixes what the post says, who wrote it and what surrounds it.
DEFAULT_GROUPS: Names = {
    "alpha": ("wording", "reputation", "outlier", "audience"),
    "beta": ("target", "headline", "account", "emotion"),
    "gamma": ("portfolio", "sources", "echo"),
    "delta": ("spelling", "habits", "tempo", "prose"),
    "epsilon": ("attached_text", "profile_text", "addressing"),
}
# Those that operators' auditors join. Another choice would unseat them in stored models.
_OPEN_GROUPS = ("alpha", "beta", "gamma", "delta")


class Topology(Struct, frozen=True):
    auditors: Names
    groups: Names
    # The operator's own dimensions, beside those of the catalogue.
    own: tuple[str, ...] = ()

    @classmethod
    def declared(
        cls, auditors: Names | None = None, groups: Names | None = None, own: tuple[str, ...] = ()
    ) -> "Topology":
        """Check and complete a declaration, whose auditors add to or replace the built-in ones.

        With `groups`, only the auditors that they name take part. Without, each new auditor joins
        the smallest of the first four groups, and `own` dimensions that none reads get auditors.
        """
        profiles = DEFAULT_AUDITORS | (auditors or {})
        for name in set(own) & {*CATALOGUE}:
            raise PamasError(f'dimension "{name}" is built in: give yours another name.')
        unread = [name for name in own if not any(name in each for each in profiles.values())]
        if not groups:
            profiles |= {"+".join(profile): profile for profile in profiles_for(unread)}
            groups = dict(DEFAULT_GROUPS)
            for name in [name for name in profiles if name not in DEFAULT_AUDITORS]:
                smallest = min(_OPEN_GROUPS, key=lambda group: len((groups or {})[group]))
                groups[smallest] += (name,)
        cls(profiles, groups, own).check()
        for name in (auditors or {}).keys() - cls(profiles, groups).seated:
            raise PamasError(f'auditor "{name}" must be in one group, but is in 0.')
        return cls({name: profiles[name] for name in cls(profiles, groups).seated}, groups, own)

    def check(self) -> None:
        if not self.groups or len(self.auditors) > MOST_AUDITORS:
            raise PamasError(f"there must be a group, and at most {MOST_AUDITORS} auditors.")
        for name, dimensions in self.auditors.items():
            _check_auditor(name, dimensions, self.dimensions)
        _check_groups(self.groups, self.auditors)

    @property
    def dimensions(self) -> list[str]:
        return [*CATALOGUE, *self.own]

    @property
    def seated(self) -> list[str]:
        """The auditors that vote, group by group."""
        return [name for names in self.groups.values() for name in names]

    @property
    def reserve(self) -> list[str]:
        """The auditors that learn, but have no seat."""
        seated = self.seated
        return [name for name in self.auditors if name not in seated]

    @property
    def size(self) -> int:
        """The number of agents, the decision-maker included."""
        return len(self.seated) + len(self.groups) + 1


def profiles_for(dimensions: list[str]) -> Iterator[tuple[str, ...]]:
    """Share dimensions out among auditors. One that is left alone is given company."""
    for start in range(0, len(dimensions), MOST_DIMENSIONS):
        profile = dimensions[start : start + MOST_DIMENSIONS]
        company = ["length" if profile != ["length"] else "rating"] * (len(profile) == 1)
        yield (*profile, *company)


def _check_auditor(name: str, dimensions: tuple[str, ...], known: list[str]) -> None:
    for dimension in dimensions:
        if dimension not in known:
            raise PamasError(
                f'auditor "{name}" reads unknown dimension "{dimension}".'
                + suggestion(dimension, known)
            )
    if not 2 <= len(set(dimensions)) == len(dimensions) <= MOST_DIMENSIONS:
        raise PamasError(f'auditor "{name}" must read 2 to 4 different dimensions.')


def _check_groups(groups: Names, profiles: Names) -> None:
    for group, names in groups.items():
        if not names:
            raise PamasError(f'group "{group}" has no auditors.')
        for name in names:
            if name not in profiles:
                raise PamasError(
                    f'group "{group}" names unknown auditor "{name}".' + suggestion(name, profiles)
                )
    seats = Counter(name for names in groups.values() for name in names)
    for name in seats:
        if seats[name] != 1:
            raise PamasError(f'auditor "{name}" must be in one group, but is in {seats[name]}.')
