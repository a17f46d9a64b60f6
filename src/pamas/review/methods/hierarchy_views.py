"""What each agent of the hierarchy of language models is shown of a post."""

from collections.abc import Iterable
from math import isfinite

from pamas.agents.topology import Topology
from pamas.review.methods import quoting
from pamas.review.methods.quoting import other_parts, quote, quote_post, quote_text
from pamas.review.methods.records import Brief
from pamas.settings.review import MODEL_AUDITORS
from pamas.state.features.catalogue import NUMBERS
from pamas.state.reading.posts import read_posts

# Dimensions that only a language model can measure, and what it is to look for in the text.
_MODEL_DIMENSIONS = {
    "logical_consistency": "whether its statements agree, and its conclusions follow",
    "plausibility": "whether its claims fit what is well known",
    "manipulation": "pressure through fear, outrage or urgency",
    "sourcing": "whether its claims name a source that could be checked",
}

# For each dimension that is not a number: the part of the post that it is in, and its aspect.
_READINGS = {
    "words": ("Text", "its choice of words"),
    "characters": ("Text", "its spelling and punctuation"),
    "title_words": ("Title", "its choice of words"),
    "title_characters": ("Title", "its spelling and punctuation"),
    "attached_words": (quoting.ATTACHED, "their choice of words"),
    "quoted_words": (quoting.QUOTED, "its choice of words"),
    "name_words": (quoting.NAME, "its choice of words"),
    "bio_words": (quoting.BIO, "its choice of words"),
    "domains": ("Linked hosts", "their repute"),
    "link_text": ("Links", "the look of the addresses"),
    "author_items": ("Items that the author posted on", "any pattern among them"),
} | {name: ("Text", aspect) for name, aspect in _MODEL_DIMENSIONS.items()}


def with_model_auditors(topology: Topology) -> Topology:
    """Seat them at the head of the first groups, so that they are woken until trust says not."""
    groups, names = dict(topology.groups), list(topology.groups)
    for index, auditor in enumerate(MODEL_AUDITORS):
        if auditor not in topology.seated:
            group = names[index % len(names)]
            groups[group] = (auditor, *groups[group])
    return Topology(MODEL_AUDITORS | topology.auditors, groups, (*topology.own, *_MODEL_DIMENSIONS))


def auditor_view(brief: Brief, dimensions: Iterable[str], most: int) -> str:
    """These dimensions and no others; empty if none of them is known."""
    post, links = brief.post, read_posts([brief.post])[0].links
    parts = other_parts(post) | {
        "Title": post.title,
        "Linked hosts": " ".join(link.host for link in links),
        "Links": " ".join(link.host + link.path for link in links),
        "Items that the author posted on": " ".join(brief.author_items),
    }
    lines: list[str] = []
    aspects: dict[str, list[str]] = {}
    for name in dimensions:
        if name in _READINGS:
            part, aspect = _READINGS[name]
            aspects.setdefault(part, []).append(aspect)
        elif own := (post.texts or {}).get(name):
            lines.append(f"- {name} is {quote(own, most // 4)}")
        elif fact := _fact(brief, name):
            lines.append(f"- {fact}")
    for part, wanted in aspects.items():
        if part == "Text":
            others = {name: x for name, x in other_parts(post).items() if name not in aspects}
            shown = quote_text(post.text, others, most)
        else:
            shown = [f"{part}: {quote(text, most)}"] if (text := parts.get(part)) else []
        if shown:
            lines += [*shown, f"Judge only {'; and '.join(wanted)}."]
    return "\n".join(lines)


def whole_view(brief: Brief, topology: Topology, most: int) -> str:
    quoted = {*_READINGS, *(brief.post.texts or ())}
    own = [name for name in topology.own if name not in quoted]
    facts = auditor_view(brief, [*NUMBERS, *own], most)
    return quote_post(brief.post, most) + (f"\n\nWhat was measured:\n{facts}" if facts else "")


def _fact(brief: Brief, name: str) -> str | None:
    if number := NUMBERS.get(name):
        value, typical = brief.features.get(name), brief.typical.get(name)
        if value is None or not isfinite(value):
            return None
        if number.unit == "odds":
            return f"{number.phrase}: {number.show(value)} deceptive for each truthful"
        return number.describe(value, None if typical is None else number.show(typical))
    own = (brief.post.fields or {}).get(name)
    if own is None:
        return None
    return f"{name} is {quote(own, 100) if isinstance(own, str) else format(own, '.10g')}"
