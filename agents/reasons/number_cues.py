"""Puts numeric dimensions into words that a person can check, or else calls them faint signs."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.reasons.quotes import harmless, quotes
from pamas.agents.reasons.term_cues import Cue, in_quotes, owner_name
from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.dimension import LabelRecord, plural
from pamas.state.features.lexicon import SOLICITATION, lexicon
from pamas.state.features.matrix import Features
from pamas.state.features.measures import MEASURES
from pamas.state.features.scales import COLUMN, positions_of
from pamas.state.features.tokens import GLYPH, Texts
from pamas.state.reading.posts import Reading

# The key under which a cue's values list the soliciting words.
SOLICITING = "soliciting_words"

_MOST_NAMED = 4
# A value is ordinary within this part of its span from the typical one, unless its prior is higher.
_ORDINARY, _TELLING_PRIOR = 0.07, 0.5
_FEWEST_SHOUTS = 2
_NEVER = np.inf, np.inf
_SOME = 1e-6, np.inf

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
} | dict.fromkeys(
    (
        "habitual_posts_1h",
        "item_posts",
        "length",
        "sentiment",
        "emotional_intensity",
        "readability",
        "specificity",
        "hedging",
        "first_person",
    ),
    _NEVER,
)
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
_FAINT = {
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
_IS_RULED = np.array([name in _TELLING for name in NUMBERS])
_MAY_BE_LOCAL = np.array([name not in (*_TELLING, *_RECORDS) for name in NUMBERS])
_HAS_ABSENCE = np.array([name in _ABSENT for name in NUMBERS])
_LOW, _HIGH = np.array([_TELLING.get(name, _NEVER) for name in NUMBERS]).T


class NumberCues:
    """For one batch. `origins` has the field that each row's text is from."""

    def __init__(self, model: Hierarchy, features: Features, origins: list[str]) -> None:
        self._features, self._contents, self._origins = features, features.contents, origins
        self._typical = model.norms.typical()
        values = features.values
        usual = positions_of(np.array([self._typical.get(name, np.nan) for name in NUMBERS]))
        is_ordinary = abs(features.positions - usual) < _ORDINARY
        priors = model.fallback.assess(features.positions)
        is_ordinary &= (priors < _TELLING_PRIOR) & ~_HAS_ABSENCE
        against = (
            np.isnan(values) | is_ordinary | (_IS_RULED & ((values < _LOW) | (values > _HIGH)))
        )
        in_favour = _IS_RULED & ~(_HAS_ABSENCE & (values == 0))
        self._shouts = {name: self._count_shouts(name) for name in _SHOUTED_IN}
        for name, counts in self._shouts.items():
            against[:, COLUMN[name]] |= counts < _FEWEST_SHOUTS
        for name in _RECORDS:
            deceptive, truthful = self._labels(name).T
            against[:, COLUMN[name]], in_favour[:, COLUMN[name]] = deceptive == 0, truthful == 0
        # By sign, row and numeric dimension: whether the value says nothing to a person.
        self.is_faint: dict[int, Bools] = {1: against, -1: in_favour}
        # By row and numeric dimension: whether only this feed's habits make the value suspect.
        self.is_local: Bools = (priors <= 0) & ~against & _MAY_BE_LOCAL

    def cues(self, name: str, rows: Ints, sign: int) -> list[Cue]:
        is_faint = self.is_faint[sign][rows, COLUMN[name]]
        if not is_faint.any():
            return self._clear(name, rows, sign)
        values = self._features.values[:, COLUMN[name]]
        clear = iter(self._clear(name, rows[~is_faint], sign) if not is_faint.all() else ())
        faint = _FAINT.get(name, "faint signs")
        return [
            (_FAINT_AT.get((name, value), faint), {name: _rounded(value)}) if flag else next(clear)
            for value, flag in zip(values[rows].tolist(), is_faint.tolist(), strict=True)
        ]

    def _clear(self, name: str, rows: Ints, sign: int) -> list[Cue]:
        if name in _RECORDS:
            return self._records(name, rows)
        values = self._features.values[rows, COLUMN[name]].tolist()
        if fixed := _IN_WORDS.get(name) if sign > 0 else _ABSENT.get(name):
            return [(fixed, {name: _rounded(value)}) for value in values]
        if name == "solicitation":
            return self._solicitation(rows, values)
        if describe := self._describer(name):
            pairs = zip(rows.tolist(), values, strict=True)
            return [(describe(row), {name: _rounded(value)}) for row, value in pairs]
        is_compared = name in self._typical and name not in _ABSENT
        usual = NUMBERS[name].show(self._typical[name]) if is_compared else None
        return [(said, {name: n}) for said, n in [_number(name, each, usual) for each in values]]

    def _describer(self, name: str) -> Callable[[int], str] | None:
        """For the dimensions whose cues point into the post."""
        readings = self._contents.readings
        match name:
            case "disguised_letters":
                return lambda row: _disguise(readings[row])
            case "contact_details":
                return lambda row: _contacts(readings[row])
            case "shouting" | "title_shouting":
                counts = self._shouts[name]
                return lambda row: _shouting(readings[row], _SHOUTED_IN[name], int(counts[row]))
        return None

    def _solicitation(self, rows: Ints, values: list[float]) -> list[Cue]:
        cues: list[Cue] = []
        found = _soliciting(self._contents.texts(), rows)
        for row, value, words in zip(rows.tolist(), values, found, strict=True):
            named = quotes(self._contents.readings[row], words[:_MOST_NAMED], self._origins[row])
            said = f"the soliciting word{'s' * (len(words) > 1)} {in_quotes(named)}"
            said += f" and {len(words) - len(named)} more" * (len(words) > len(named))
            said = said if words else "soliciting words"
            cues.append((said, {"solicitation": _rounded(value), SOLICITING: named}))
        return cues

    def _count_shouts(self, name: str) -> Floats:
        texts = self._contents.texts(_SHOUTED_IN[name])
        if not texts.joined:
            return np.zeros(len(self._features))
        words = np.diff(np.append(0, (texts.token_kinds <= GLYPH).cumsum())[texts.tokens.bounds])
        counts: Floats = np.rint(self._features.values[:, COLUMN[name]] * words / 100)
        return counts

    def _labels(self, name: str) -> Floats:
        columns = [MEASURES.index(f"{name}_{side}") for side in ("deceptive", "truthful")]
        return np.nan_to_num(self._features.measures[:, columns])

    def _records(self, name: str, rows: Ints) -> list[Cue]:
        cues: list[Cue] = []
        counts = self._labels(name)[rows].astype(int).tolist()
        for row, (deceptive, truthful) in zip(rows.tolist(), counts, strict=True):
            subject = NUMBERS[name].phrase
            if name == "domain_labels" and (owners := self._contents.owners[row]):
                owner = owner_name(self._contents.readings[row], owners[0])
                subject = f'earlier labels on posts that point to "{owner}"'
            values = {f"{name}_deceptive": deceptive, f"{name}_truthful": truthful}
            cues.append((f"{subject}: {deceptive} deceptive, {truthful} truthful", values))
        return cues


@lru_cache(maxsize=16_384)
def _rounded(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else round(value, 3)


@lru_cache(maxsize=16_384)
def _number(name: str, value: float, usual: str | None) -> tuple[str, float]:
    return NUMBERS[name].describe(value, usual), _rounded(value)


@cache
def _soliciting_hashes() -> Ints:
    keys, traits = lexicon()
    return np.sort(keys[traits[:, SOLICITATION] > 0])


def _soliciting(texts: Texts, rows: Ints) -> list[list[str]]:
    """Each row's soliciting words, each once."""
    known, (bounds, hashes, starts, ends) = _soliciting_hashes(), texts.tokens
    found = np.flatnonzero(known[known[:-1].searchsorted(hashes)] == hashes)
    spans = map(slice, starts[found].tolist(), ends[found].tolist())
    words, edges = list(map(texts.joined.__getitem__, spans)), found.searchsorted(bounds)
    return [
        list({word.lower(): word for word in words[start:end]}.values())
        for start, end in zip(edges[rows].tolist(), edges[rows + 1].tolist(), strict=True)
    ]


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
