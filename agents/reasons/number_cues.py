"""Puts numeric dimensions into words that a person can check, or else calls them faint signs."""

from functools import cache, lru_cache
from math import isnan

import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.reasons.quotes import harmless, quotes
from pamas.agents.reasons.term_cues import Cue, Values, in_quotes, owner_name
from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.dimension import LabelRecord, plural
from pamas.state.features.lexicon import SOLICITATION, lexicon
from pamas.state.features.matrix import Features
from pamas.state.features.measures import MEASURES
from pamas.state.features.scales import COLUMN, positions_of
from pamas.state.features.tokens import Texts
from pamas.state.reading.posts import Reading

# The key under which a cue's values list the soliciting words.
SOLICITING = "soliciting_words"

_MOST_NAMED = 4
# A value is ordinary within this part of its span from the typical one, unless its prior is higher.
_ORDINARY, _TELLING_PRIOR = 0.07, 0.5
_FEWEST_SHOUTS = 2
_NEVER = np.inf, np.inf
_SOME = 1e-6, np.inf
_MANNER = (
    "sentiment",
    "emotional_intensity",
    "readability",
    "specificity",
    "hedging",
    "first_person",
)

# The values at which these speak against a post in a way that a person would grant.
_TELLING = {
    "posts_1h": (2, np.inf),
    "posts_24h": (2, np.inf),
    "posts_30d": (2, np.inf),
    "item_burst": (3, np.inf),
    "author_length_variance": (0, 25),
    "author_rating_variance": (0, 0),
    "sentiment_mismatch": (1, 2),
    "repeated_phrases": (0.2, 1),
    "solicitation": (1, np.inf),
    "shouting": (5, np.inf),
    "title_shouting": (5, np.inf),
    "disguised_letters": _SOME,
    "text_repeats": _SOME,
    "link_repeats": _SOME,
    "links": _SOME,
    "contact_details": _SOME,
    "mentioned_accounts": (3, np.inf),
} | dict.fromkeys(("habitual_posts_1h", "item_posts", "length", *_MANNER), _NEVER)
# Of those, the ones that speak for a post by being 0.
_ABSENT = {
    "solicitation": "no soliciting words",
    "shouting": "no words in capitals or exclamation marks",
    "title_shouting": "no words in capitals or exclamation marks in the title",
    "disguised_letters": "no disguised letters",
    "text_repeats": "the text is new",
    "link_repeats": "the link is new",
    "links": "no links",
    "contact_details": "no contact details",
    "mentioned_accounts": "no mentions",
}
_IN_WORDS = {
    "author_length_variance": "this author's texts are all nearly the same length",
    "author_rating_variance": "this author always gives the same rating",
    "sentiment_mismatch": "the tone of the text is at odds with the rating",
}
_SHOUTED_IN = {"shouting": "text", "title_shouting": "title"}
_STYLE = {
    "its length": ("length",),
    "its tone": ("sentiment", "emotional_intensity", "sentiment_mismatch", "hedging"),
    "the length of its words and sentences": ("readability",),
    "its use of numbers and capital letters": ("specificity",),
    "its use of capitals and exclamation marks": ("shouting", "title_shouting"),
    "how much it speaks in the first person": ("first_person",),
    "its choice of words": ("solicitation", "repeated_phrases"),
    "its lettering": ("disguised_letters",),
}
_CONTEXT = {
    "the author's pace": ("posts_1h", "posts_24h", "posts_30d", "gap"),
    "the author's record": (
        "author_posts",
        "habitual_posts_1h",
        "author_labels",
        "author_length_variance",
    ),
    "the author's ratings": (
        "author_mean_rating",
        "author_rating_variance",
        "author_extreme_share",
    ),
    "the item's record": ("item_posts", "item_burst", "item_new_authors", "item_labels"),
    "the rating": ("rating", "rating_deviation", "item_mean_rating"),
    "how new its text or link is": ("text_repeats", "link_repeats"),
    "its links and mentions": ("links", "domain_labels", "contact_details", "mentioned_accounts"),
    "the account's profile": ("account_age", "account_posts", "verified"),
    "the account's followers": ("followers", "follower_ratio"),
    "the reactions to it": ("engagement", "shares_per_like"),
}
_NAMES = tuple(NUMBERS)
_FAINT = dict.fromkeys(NUMBERS, "faint signs") | {
    name: f"faint signs{kind}, such as {topic}"
    for kind, topics in ((" of style", _STYLE), ("", _CONTEXT))
    for topic, names in topics.items()
    for name in names
}
_FAINT_AT: dict[tuple[str, float], str] = {
    ("author_posts", 1): "faint signs, such as this being the author's first post",
    ("links", 0): "faint signs, such as its having no link",
}
_RECORDS = [name for name, each in NUMBERS.items() if isinstance(each, LabelRecord)]
_RECORD_COLUMNS = np.array([COLUMN[name] for name in _RECORDS])
_LABEL_COLUMNS = np.array(
    [[MEASURES.index(f"{name}_{side}") for side in ("deceptive", "truthful")] for name in _RECORDS]
)
_IS_RULED = np.array([name in _TELLING for name in NUMBERS])
_MAY_BE_LOCAL = np.array([name not in (*_TELLING, *_RECORDS) for name in NUMBERS])
_HAS_ABSENCE = np.array([name in _ABSENT for name in NUMBERS])
_LOW, _HIGH = np.array([_TELLING.get(name, (-np.inf, np.inf)) for name in NUMBERS]).T


class NumberCues:
    """For these `rows` of a batch, each by its place among them. `priors` are theirs.

    `origins` has the field that each row's text is from.
    """

    def __init__(
        self, model: Hierarchy, features: Features, rows: Ints, priors: Floats, origins: list[str]
    ) -> None:
        self._contents, self._rows, self._origins = features.contents, rows.tolist(), origins
        self._medians = model.norms.medians()
        self._values = values = features.values[rows]
        is_ordinary = abs(features.positions[rows] - positions_of(self._medians[None])) < _ORDINARY
        is_ordinary &= (priors < _TELLING_PRIOR) & ~_HAS_ABSENCE
        # In a post's favour and against it, by place and dimension: whether the value says nothing.
        self.is_faint = np.empty((2, *values.shape), bool)
        in_favour, against = self.is_faint
        against[:] = is_ordinary | ~((values >= _LOW) & (values <= _HIGH))
        in_favour[:] = _IS_RULED & ~(_HAS_ABSENCE & (values == 0))
        self._shouts = {}
        for name, place in _SHOUTED_IN.items():
            words = self._contents.texts(place).word_counts[rows]
            self._shouts[name] = np.rint(values[:, COLUMN[name]] * words / 100)
            against[:, COLUMN[name]] |= self._shouts[name] < _FEWEST_SHOUTS
        # By place, record and class.
        self._labels = np.fmax(features.measures[rows][:, _LABEL_COLUMNS], 0).astype(int)
        against[:, _RECORD_COLUMNS] = self._labels[:, :, 0] == 0
        in_favour[:, _RECORD_COLUMNS] = self._labels[:, :, 1] == 0
        # By place and dimension: whether only this feed's habits make the value suspect.
        self.is_local: Bools = (priors <= 0) & ~against & _MAY_BE_LOCAL

    def cues(self, places: Ints, columns: Ints, against: Ints) -> list[Cue]:
        arrays = self._values[places, columns], self.is_faint[against, places, columns]
        cues: list[Cue] = []
        for place, column, is_against, value, is_faint in zip(
            *(each.tolist() for each in (places, columns, against, *arrays)), strict=True
        ):
            if is_faint:
                said = _FAINT_AT.get((name := _NAMES[column], value)) or _FAINT[name]
                cues.append((said, {name: _rounded(value)}))
            else:
                cues.append(self._clear(_NAMES[column], place, value, is_against))
        return cues

    def _clear(self, name: str, place: int, value: float, is_against: int) -> Cue:
        if name in _RECORDS:
            return self._record(name, place)
        reading = self._contents.readings[self._rows[place]]
        values: Values = {name: _rounded(value)}
        if said := (_IN_WORDS if is_against else _ABSENT).get(name):
            return said, values
        match name:
            case "solicitation":
                said, named = self._solicitation(self._rows[place])
                return said, {**values, SOLICITING: named}
            case "disguised_letters":
                return _disguise(reading), values
            case "contact_details":
                return _contacts(reading), values
            case "shouting" | "title_shouting":
                return _shouting(reading, _SHOUTED_IN[name], int(self._shouts[name][place])), values
        typical = self._medians.item(COLUMN[name])
        is_compared = name not in _ABSENT and not isnan(typical)
        return _described(name, value, _shown(name, typical) if is_compared else None), values

    def _solicitation(self, row: int) -> tuple[str, list[str]]:
        words = _soliciting(self._contents.texts(), row)
        named = quotes(self._contents.readings[row], words[:_MOST_NAMED], self._origins[row])
        said = f"the soliciting word{'s' * (len(words) > 1)} {in_quotes(named)}"
        said += f" and {len(words) - len(named)} more" * (len(words) > len(named))
        return said if words else "soliciting words", named

    def _record(self, name: str, place: int) -> Cue:
        deceptive, truthful = self._labels[place, _RECORDS.index(name)].tolist()
        subject, row = NUMBERS[name].phrase, self._rows[place]
        if name == "domain_labels" and (owners := self._contents.owners[row]):
            owner = owner_name(self._contents.readings[row], owners[0])
            subject = f'earlier labels on posts that point to "{owner}"'
        values = {f"{name}_deceptive": deceptive, f"{name}_truthful": truthful}
        return f"{subject}: {deceptive} deceptive, {truthful} truthful", values


@lru_cache(maxsize=16_384)
def _rounded(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else round(value, 3)


@lru_cache(maxsize=256)
def _shown(name: str, value: float) -> str:
    return NUMBERS[name].show(value)


@lru_cache(maxsize=16_384)
def _described(name: str, value: float, usual: str | None) -> str:
    return NUMBERS[name].describe(value, usual)


@cache
def _soliciting_hashes() -> frozenset[int]:
    keys, traits = lexicon()
    return frozenset(keys[traits[:, SOLICITATION] > 0].tolist())


def _soliciting(texts: Texts, row: int) -> list[str]:
    """Each once."""
    known, (bounds, hashes, starts, ends) = _soliciting_hashes(), texts.tokens
    tokens = enumerate(hashes[bounds[row] : bounds[row + 1]].tolist(), bounds[row])
    words = [texts.joined[starts[at] : ends[at]] for at, digest in tokens if digest in known]
    return list({word.lower(): word for word in words}.values())


def _disguise(reading: Reading) -> str:
    word, count = reading.disguised_word, plural(reading.disguised, "disguised letter")
    texts = {"text": reading.whole, "title": reading.title, "attached": reading.attached}
    if not (place := next((name for name, text in texts.items() if word and word in text), None)):
        return count
    [written] = reading.quote([word], place)
    example = f'{count}, as in "{harmless(written)}"'
    if not "".join(written.split()).isprintable():
        return f"{example}, which has invisible characters"
    return example if written == word else f'{example} for "{harmless(word)}"'


def _contacts(reading: Reading) -> str:
    named = [owner_name(reading, each) for each in reading.contacts[:_MOST_NAMED]]
    count = plural(len(reading.contacts), "contact")
    return f"the post gives {count}: {in_quotes(named)}" if named else "the post gives contacts"


def _shouting(reading: Reading, place: str, count: int) -> str:
    marks = sum(map(getattr(reading, place).count, "!！"))
    parts = [
        f"{plural(count - marks, 'word')} in capitals" * (count > marks),
        plural(marks, "exclamation mark") * (marks > 0),
    ]
    return f"the {place} has {' and '.join(filter(None, parts))}"
