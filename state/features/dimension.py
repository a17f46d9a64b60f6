"""The kinds of dimension, and how each puts a value into words."""

from dataclasses import dataclass
from math import floor, log10

from pamas.records import DAY, HOUR

_COUNTED = "posts", "words", "letters", "links", "followers", "reactions", "accounts", "contacts"
_DURATIONS = (("year", 365 * DAY), ("day", DAY), ("hour", HOUR), ("minute", 60))


@dataclass(frozen=True)
class Dimension:
    name: str
    unit: str
    window: str
    meaning: str
    phrase: str


@dataclass(frozen=True)
class Terms(Dimension):
    """A bag of terms. Each term's weight is learned. `phrase` names the bag as a whole."""


@dataclass(frozen=True)
class Number(Dimension):
    """A number. Its evidence is a learned curve over `span`; values beyond it count as its ends."""

    span: tuple[float, float]
    log: bool = False
    # (value, log-odds) points that the curve passes through before any label is known.
    prior: tuple[tuple[float, float], ...] = ()
    # A count stops here, and is then said to be "at least" this.
    ceiling: float = float("inf")

    def describe(self, value: float, typical: str | None = None) -> str:
        """Put a value into words, beside the typical one where that differs.

        >>> from pamas.state.features.catalogue import NUMBERS
        >>> NUMBERS["posts_24h"].describe(12, typical="1 post")
        '12 posts by this author in 24 hours (typical: 1 post)'
        """
        shown = self.show(value)
        sentence = self.phrase.format(shown)
        return sentence if typical in (None, shown) else f"{sentence} (typical: {typical})"

    def show(self, value: float) -> str:
        match self.unit:
            case "seconds":
                name, size = next((u for u in _DURATIONS if value >= 2 * u[1]), ("second", 1))
                return plural(value / size, name)
            case "share":
                return f"{value:.0%}"
            case "yes or no":
                return "verified" if value > 0.5 else "not verified"
            case "SD":
                return f"{abs(value):.1f} SD {'below' if value < 0 else 'above'}"
            case unit if unit in _COUNTED:
                counted = plural(value, self.unit[:-1])
                return f"at least {counted}" if value >= self.ceiling else counted
            case "ratio" if 0 < value < 0.01:
                return f"{value:.{-floor(log10(value))}f}"
        if abs(value) >= 10:
            return f"{value:,.0f}"
        return f"{round(value, 1 if abs(value) >= 1 else 2) + 0.0:g}"


@dataclass(frozen=True)
class LabelRecord(Number):
    """Earlier labels on the posts that share a key, as odds: (deceptive + ½) / (truthful + ½)."""


def plural(count: float, noun: str) -> str:
    whole = round(count)
    return f"1 {noun}" if whole == 1 else f"{whole:,} {noun}s"
