"""Names the words, links and items that swayed the model, each with the labels behind it."""

from collections.abc import Iterator

import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.reasons.quotes import harmless, quotes
from pamas.agents.term_counts import MOST_COUNTED
from pamas.state.compiled import Floats, Ints, compiled, compiled_in_place
from pamas.state.features.catalogue import CATALOGUE
from pamas.state.features.contents import CHARACTER_BAGS, WORD_BAGS, Contents
from pamas.state.features.terms import Terms, keyword_terms, word_terms
from pamas.state.features.tokens import Units
from pamas.state.reading.links import LINK
from pamas.state.reading.posts import Reading

Values = dict[str, float | list[str]]
Cue = tuple[str, Values]

_UNBACKED = "with no counts of labels to back it"

# Against a post, and in its favour.
_MOST_TERMS = 3, 2
# Beside the strongest part of a text, and then beside the first term cited, a term must weigh this.
_WORTH_CITING = 0.25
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


def word_cues(
    model: Hierarchy, contents: Contents, rows: Ints, name: str, sign: int, origins: list[str]
) -> list[Cue]:
    """For a bag of words or of characters. `origins` has the field that each row's text is from."""
    place = WORD_BAGS.get(name) or CHARACTER_BAGS.get(name) or f"texts.{name}"
    texts, where = contents.texts(place), _WHERE.get(place, f"in {name}, ")
    weights = contents.bag(name).unit_weights(rows, _weights(model, name), texts.tokens)
    terms = word_terms(texts, rows)
    chosen = _cite(model, name, sign, rows, terms, texts.tokens, texts.joined, weights)
    subject = CATALOGUE[name].phrase if name in CATALOGUE else f"the wording of {name}"
    unbacked = f"{subject} as a whole, not any word that labels single out"
    counted = _counted(model)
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
    if name in _COUNTED_AS:
        weights = np.full((2, len(bag.units.hashes)), float(sign))
    else:
        weights = bag.unit_weights(rows, _weights(model, name), bag.units)
    terms = keyword_terms(bag.units, rows)
    chosen = _cite(model, name, sign, rows, terms, bag.units, bag.source, weights)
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
    weights: Floats,
) -> Iterator[tuple[list[str], list[list[int]]]]:
    """By row, the chosen terms; and if labels back them, their deceptive and truthful posts."""
    table = model.term_counts
    counts = table.of(_COUNTED_AS.get(name, name), terms)
    scores = _scores(terms, weights, counts, table.posts, sign, _has_uncounted(model))
    sizes, spans, tallies = _choose(terms, scores, units, weights[0], counts, rows, sign)
    pieces, done = [source[start:end] for start, end in spans.tolist()], 0
    counted = tallies.tolist()
    for size, is_backed in sizes.tolist():
        start, done = done, done + size
        yield pieces[start:done], counted[start:done] if is_backed else []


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
    said = ""
    for piece, (deceptive, truthful) in zip(pieces, counts, strict=False):
        least = "at least " if MOST_COUNTED in (deceptive, truthful) else ""
        if said:
            said += f', "{piece}" ({least}{deceptive} and {truthful})'
        else:
            both = f"{least}{deceptive} deceptive and {truthful} truthful"
            said = f'"{piece}" ({lead} {both} {counted})'
    return said


@compiled
def _scores(
    terms: Terms, weights: Floats, counts: Ints, posts: Ints, sign: int, has_uncounted: bool
) -> Floats:
    """What each term is worth as a reason that labels back, and as one that they do not."""
    scores, side, alone = np.zeros((2, len(terms.keys))), int(sign < 0), terms.stands_alone
    for term in range(len(terms.keys)):
        first, last = terms.firsts[term], terms.lasts[term]
        weight = weights[0, first]
        if first != last:
            # A pair also speaks for those of its words that are not cited by themselves.
            weight = weights[1, first] + weight * (1 - alone[first])
            weight += weights[0, last] * (1 - alone[last])
        own, other = counts[side, term], counts[1 - side, term]
        if own > other and own * posts[1 - side] >= _LEAST_RATIO * other * posts[side]:
            # Of two that weigh about the same, the one with more labels is the better reason.
            scores[0, term] = sign * weight * own / (own + 0.5)
        # Without counts to vouch for it, an everyday word is not quoted even in a pair.
        if has_uncounted and own >= other and alone[first] == alone[last]:
            scores[1, term] = sign * weight
    return scores


@compiled_in_place
def _strongest(
    terms: Terms, scores: Floats, hashes: Ints, index: int, least: float, chosen: Ints
) -> int:
    """Fills `chosen` with terms of one row that share no word, and returns how many it found."""
    for rank in range(len(chosen)):
        best = least
        for term in range(terms.bounds[index], terms.bounds[index + 1]):
            if scores[term] > best:
                is_new, one, other = True, hashes[terms.firsts[term]], hashes[terms.lasts[term]]
                for earlier in chosen[:rank]:
                    for digest in (hashes[terms.firsts[earlier]], hashes[terms.lasts[earlier]]):
                        is_new &= digest != one and digest != other
                if is_new:
                    best, chosen[rank] = scores[term], term
        if best == least:
            return rank
        least = max(least, _WORTH_CITING * best)
    return len(chosen)


@compiled
def _choose(
    terms: Terms, scores: Floats, units: Units, weights: Floats, counts: Ints, rows: Ints, sign: int
) -> tuple[Ints, Ints, Ints]:
    """By row, how many terms and whether labels back them; and by term, its span and counts."""
    side, count = int(sign < 0), 0
    chosen, sizes = np.empty(_MOST_TERMS[side], np.int64), np.zeros((len(rows), 2), np.int64)
    spans, tallies = np.empty((2, len(chosen) * len(rows), 2), np.int64)
    for index, row in enumerate(rows):
        # None is chosen where the weight is mostly on what cannot be cited, such as punctuation.
        least = 0.0
        for unit in range(units.bounds[row], units.bounds[row + 1]):
            least = max(least, _WORTH_CITING * sign * weights[unit])
        backed = _strongest(terms, scores[0], units.hashes, index, least, chosen)
        found = backed or _strongest(terms, scores[1], units.hashes, index, least, chosen)
        for rank, term in enumerate(chosen[:found]):
            if not (backed and rank) or counts[side, term] >= _FEWEST_FOR_FURTHER:
                spans[count] = units.starts[terms.firsts[term]], units.ends[terms.lasts[term]]
                tallies[count] = counts[0, term], counts[1, term]
                count, sizes[index] = count + 1, (sizes[index, 0] + 1, backed)
    return sizes, spans[:count], tallies[:count]
