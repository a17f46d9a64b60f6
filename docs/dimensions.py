"""Writes docs/dimensions.md from the catalogue: `python -m docs.dimensions`."""

from pathlib import Path

from pamas.engine.campaigns.dimensions import CROWD_NUMBERS
from pamas.state.features.catalogue import CATALOGUE
from pamas.state.profiles import TIMES_KEPT

PAGE = Path(__file__).with_suffix(".md")

_OPENING = """\
<!-- Written by `python -m docs.dimensions` from state/features/catalogue.py. -->

# Dimensions

A dimension is one thing that is measured about a post: a number, or a bag of terms whose weights
are learned from labels. Each auditor reads two to four of them, by the names below.

| Name | Unit | Window | Meaning |
|---|---|---|---|
"""

_RULES = f"""
## Event time

Windows use `created_at`, never the clock. A window ends at the post and leaves out its own start:
a post made exactly an hour earlier is not in `posts_1h`. A post without `created_at` enters no
window, and its frequencies, `gap`, `item_burst` and `account_age` are unknown.

Means, variances, shares and label counts have no time window. They cover the posts that have
arrived so far, in whatever order. A profile is kept for `retention.profile_days` after its last
use, or for `retention.passed_days` if it is of a text or link seen only once.

## Late and future-dated posts

- A late post takes its place by `created_at`. Its windows hold only posts dated no later than
  itself, and the posts that follow count it. Verdicts already given do not change.
- A profile keeps about {TIMES_KEPT} times, the latest, so a count in a window stops there. Once
  it is full, a late post may be undercounted, and one older than all that are kept has unknown
  counts. Sort a file oldest first.
- A post dated more than a day ahead of the clock is scored as undated. One dated less far ahead
  is in no window of the posts dated before it.

## Missing fields

A dimension whose field is missing is unknown, never zero, and an auditor abstains when all of its
dimensions are unknown. Posts without an `author_id` or an `item_id` are never counted together.
A negative count in `author` or `engagement` is unknown, as is the age of an account that is dated
after its post.

## Languages

Measures marked "English only" need more than 80% of the words to be in ASCII, and `lang` to be
English, `und` or missing. Set `lang` on a feed in another Latin-script language, or it is measured
as English. Valence comes from the VADER lexicon (Hutto and Gilbert, 2014).

The other dimensions work in any language. In Chinese, Japanese, Thai, Lao, Khmer and Burmese, each
character counts as a word. A link in a text is found by its `http://` or `https://`.
"""


_CROWDS = """
## Crowds

These are measured about a group of like posts, for the auditors of [campaigns](campaigns.md) alone.
Each author counts once.

| Name | Unit | Window | Meaning |
|---|---|---|---|
"""


def page() -> str:
    def rows(dimensions: dict) -> str:
        return "".join(
            f"| `{d.name}` | {d.unit} | {d.window} | {d.meaning} |\n" for d in dimensions.values()
        )

    return _OPENING + rows(CATALOGUE) + _RULES + _CROWDS + rows(CROWD_NUMBERS)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
