"""Names the words, links and items that swayed the model, each with the labels behind it."""

from typing import NamedTuple

import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.reasons.quotes import harmless, quotes
from pamas.agents.term_counts import MOST_COUNTED
from pamas.state.compiled import Floats, Ints
from pamas.state.features.catalogue import CATALOGUE
from pamas.state.features.contents import CHARACTER_BAGS, WORD_BAGS, Contents
from pamas.state.features.terms import Terms, keyword_terms, leanings, strongest, word_terms
from pamas.state.features.tokens import Units
from pamas.state.reading.links import LINK
from pamas.state.reading.posts import Reading

Cue = tuple[str, dict[str, float | list[str]]]

_UNBACKED = "with no counts of labels to back it"

# By sign.
_MOST_TERMS = {1: 3, -1: 2}
# Labels back a term if most posts that had it are of that class, and this much larger a share.
_LEAST_RATIO = 1.5
# A term that one post had is cited only if it weighs most.
_FEWEST_FOR_FURTHER = 2
# The bag whose counts stand for one that is made of runs of characters.
_COUNTED_AS = {"characters": "words", "title_characters": "title_words", "link_text": "domains"}
_WHERE = {
    "text": "",
    "title": "in the title, ",
    "attached": "in a caption, poll or link card, ",
    "quoted": "in what it quotes, ",
    "name": "in the author's name, ",
    "bio": "in the author's bio, ",
}


class _Cited(NamedTuple):
    """The terms that were chosen for one post."""

    pieces: list[str]
    # How many deceptive and truthful posts had each; empty if labels back none.
    counts: list[list[int]]


def word_cues(
    model: Hierarchy, contents: Contents, rows: Ints, name: str, sign: int, origins: list[str]
) -> list[Cue]:
    """For a bag of words or of characters. `origins` has the field that each row's text is from."""
    place = WORD_BAGS.get(name) or CHARACTER_BAGS.get(name) or f"texts.{name}"
    texts, where = contents.texts(place), _WHERE.get(place, f"in {name}, ")
    terms, weights = word_terms(texts, rows), _weights(model, name)
    singles, pairs = sign * contents.bag(name).unit_weights(rows, weights, texts.tokens)
    chosen = _cite(model, name, sign, rows, terms, texts.tokens, texts.joined, singles, pairs)
    subject = CATALOGUE[name].phrase if name in CATALOGUE else f"the wording of {name}"
    unbacked, counted = (
        f"{subject} as a whole, not any word that labels single out",
        _counted(model),
    )
    cues: list[Cue] = []
    for row, (pieces, counts) in zip(rows.tolist(), chosen, strict=True):
        reading = contents.readings[row]
        if pieces:
            source = origins[row] if place == "text" else place
            source = "text" if source == "quoted" and not reading.post.quoted_text else source
            pieces = quotes(reading, pieces, source)
        if counts:
            is_plural = len(pieces) > 1 or " " in pieces[0]
            noun = "the words" if is_plural else "the word" if pieces[0][1:] else "the symbol"
            cues.append((f"{where}{noun} {_listed(pieces, counts, 'in', counted)}", {name: pieces}))
        elif pieces:
            cues.append((f"{subject}, such as {in_quotes(pieces)}, {_UNBACKED}", {name: pieces}))
        elif place == "text" and reading.text in ("http://", LINK):
            cues.append(("the text is only a link", {name: []}))
        else:
            cues.append((unbacked, {name: []}))
    return cues


def keyword_cues(
    model: Hierarchy, contents: Contents, rows: Ints, name: str, sign: int
) -> list[Cue]:
    """For the author's items, or for links and contacts, which are cited by their owners."""
    bag = contents.bag(_COUNTED_AS.get(name, name))
    singles, pairs = np.ones((2, len(bag.units.hashes)))
    if name not in _COUNTED_AS:
        singles, pairs = sign * bag.unit_weights(rows, _weights(model, name), bag.units)
    terms = keyword_terms(bag.units, rows)
    chosen = _cite(model, name, sign, rows, terms, bag.units, bag.source, singles, pairs)
    unbacked, counted = f"{CATALOGUE[name].phrase}, {_UNBACKED}", _counted(model)
    cues: list[Cue] = []
    for row, (pieces, counts) in zip(rows.tolist(), chosen, strict=True):
        if not counts:
            cues.append((unbacked, {name: []}))
        elif name == "author_items":
            items = list(map(harmless, pieces))
            listed = _listed(items, counts, "as had the authors of", counted)
            cues.append((f"this author has posted on {listed}", {name: items}))
        else:
            owners = [owner_name(contents.readings[row], each) for each in pieces]
            listed = _listed(owners, counts, "in", counted)
            cues.append((f"it points to {listed}", {name: owners}))
    return cues


def owner_name(reading: Reading, owner: str) -> str:
    """A site or tenant by its name, and a contact as the post gives it."""
    return harmless(reading.every_owner.get(owner, owner))


def in_quotes(pieces: list[str]) -> str:
    return '"' + '", "'.join(pieces) + '"'


def _weights(model: Hierarchy, name: str) -> Floats:
    readers = [auditor.scorecard for auditor in model.auditors if name in auditor.dimensions]
    first, *others = [scorecard.term_weights(name) for scorecard in readers]
    return sum(others, first)


def _cite(
    model: Hierarchy,
    name: str,
    sign: int,
    rows: Ints,
    terms: Terms,
    units: Units,
    source: str,
    singles: Floats,
    pairs: Floats,
) -> list[_Cited]:
    """The terms that weigh most among those that labels back."""
    table, weights = model.term_counts, leanings(terms, singles, pairs)
    counts = table.of(_COUNTED_AS.get(name, name), terms)
    (own, other), (own_posts, other_posts) = counts[::sign], table.posts[::sign]
    is_backed = (own > other) & (own * other_posts >= _LEAST_RATIO * other * own_posts)
    # Of two that weigh about the same, the one with more labels is the better reason.
    scores = weights * is_backed * own / (own + 0.5)
    chosen = strongest(terms, scores, units, singles, rows, _MOST_TERMS[sign])
    has_counts, further = chosen[:, 0] >= 0, chosen[:, 1:]
    further[np.append(own, 0)[further] < _FEWEST_FOR_FURTHER] = -1
    if _has_uncounted(model):
        # Without counts to vouch for it, an everyday word is not quoted even in a pair.
        is_plain = terms.stands_alone[terms.firsts] + terms.stands_alone[terms.lasts] != 1
        scores = weights * (own >= other) * is_plain
        unbacked = strongest(terms, scores, units, singles, rows, chosen.shape[1])
        chosen = np.where(has_counts[:, None], chosen, unbacked)
    found, ends = chosen[chosen >= 0], (chosen >= 0).sum(axis=1).cumsum().tolist()
    spans = units.starts[terms.firsts[found]].tolist(), units.ends[terms.lasts[found]].tolist()
    pieces, tallies = list(map(source.__getitem__, map(slice, *spans))), counts.T[found].tolist()
    return [
        _Cited(pieces[start:end], tallies[start:end] if is_counted else [])
        for start, end, is_counted in zip([0, *ends], ends, has_counts.tolist(), strict=False)
    ]


def _has_uncounted(model: Hierarchy) -> bool:
    """A model of format 1 has learned from labels that it kept no counts of."""
    return bool(model.journal.labels > model.term_counts.posts.sum())


def _counted(model: Hierarchy) -> str:
    """What the counts are of. "0 truthful" would mislead where no post has that label."""
    posts = "recently labelled posts" if _has_uncounted(model) else "labelled posts"
    deceptive, truthful = model.term_counts.posts.tolist()
    if deceptive and truthful:
        return posts
    return f"{posts}, which are all {'deceptive' if deceptive else 'truthful'}"


def _listed(pieces: list[str], counts: list[list[int]], lead: str, counted: str) -> str:
    said: list[str] = []
    for piece, (deceptive, truthful) in zip(pieces, counts, strict=True):
        least = "at least " if MOST_COUNTED in (deceptive, truthful) else ""
        if said:
            said.append(f'"{piece}" ({least}{deceptive} and {truthful})')
        else:
            both = f"{deceptive} deceptive and {truthful} truthful {counted}"
            said.append(f'"{piece}" ({lead} {least}{both})')
    return ", ".join(said)
