"""How often a post is matched with a fact-check, and how often it is flagged for repeating one."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing
from itertools import zip_longest
from pathlib import Path
from statistics import fmean

import orjson
from msgspec.structs import replace

from benchmarks.evidence.sets import DEFAULTS, documents_of, index_of, rows_of
from benchmarks.printing import table
from pamas.records import Post
from pamas.review.evidence.debunks import Debunks, Match
from pamas.review.evidence.encoders import load_entailer
from pamas.review.evidence.library import Sources
from pamas.review.evidence.records import Document
from pamas.settings.review import EvidenceOptions

STANCES = Path(__file__).parents[1] / "stances.jsonl"
_ORDINARY_POSTS = 500
_KINDS = {"debunks": "debunks", "same_topic": "posts on the same topic"}


def run(data: Path, work: Path) -> list[tuple[str, bool]]:
    # The set has no ratings. Taking all as false gives the most flags that there could be.
    checks = [replace(each, rating="False") for each in documents_of(data / "snopes-matching")]
    posts, folder = rows_of(data / "snopes-matching"), work / "snopes-rated"
    index_of(checks, folder)
    rows = []

    def note(name: str, found: Sequence[Match | None]) -> float:
        matched = fmean(map(bool, found))
        flagged = fmean(bool(each and each.is_debunked) for each in found)
        rows.append((name, len(found), f"{matched:.1%}", f"{flagged:.1%}"))
        return matched

    found = _check(folder, [post["text"] for post in posts])
    right = note(
        "Snopes tweets: the right fact-check", _only(found, [x["relevant"] for x in posts])
    )
    without = _check(folder, [x["text"] for x in posts], [x["relevant"] for x in posts])
    wrong = note("The same, each with its own removed: any", without)

    covid = [x["text"] for x in rows_of(data / "covid-tweets") if x["label"] == "truthful"]
    started = time.process_time()
    note("Truthful COVID tweets: any", _check(folder, covid[:_ORDINARY_POSTS]))
    rate = _ORDINARY_POSTS / (time.process_time() - started)

    refuted = [x for x in rows_of(data / "averitec") if x.get("label") == "deceptive"]
    index_of((Document(x["id"], x["text"], rating="False") for x in refuted), work / "refuted")
    texts = {each.id: each.text for each in documents_of(data / "averitec")}
    answers = [texts[each] for claim in refuted for each in claim["relevant"]]
    note("AVeriTeC answers about refuted claims: any", _check(work / "refuted", answers))

    claims = [
        x for x in map(orjson.loads, STANCES.read_bytes().splitlines()) if x["split"] == "test"
    ]
    own = (Document(x["claim"], x["claim"], x["title"], rating="False") for x in claims)
    index_of(own, work / "stances")
    for kind in ("repeats", "debunks", "same_topic"):
        found = _check(work / "stances", [text for x in claims for text in x[kind]])
        if kind == "repeats":
            found = _only(found, [[x["claim"]] for x in claims for _ in x[kind]])
            note("Model-labelled near repeats: the right one", found[::2])
            note("Model-labelled loose repeats, in slang: the right one", found[1::2])
        else:
            note(f"Model-labelled {_KINDS[kind]}: any", found)
    table("Fact-checks without a language model", ["Posts", "Count", "Matched", "Flagged"], rows)
    print(f"The COVID tweets were checked at {rate:.0f} posts a CPU-second.\n")
    return [("70% get the right match", right >= 0.7), ("5% get a wrong match", wrong <= 0.05)]


class _Without(Sources):
    """Leaves some documents out, as if the index did not have them."""

    hidden: Sequence[str] = ()

    def pool(self, *arguments, **keywords):
        pool = super().pool(*arguments, **keywords)
        return [each for each in pool if each.document.id not in self.hidden]


def _check(
    folder: Path, texts: Sequence[str], hidden: Sequence[Sequence[str]] = ()
) -> list[Match | None]:
    async def check() -> list[Match | None]:
        async with aclosing(_Without(EvidenceOptions(index_dir=folder))) as sources:
            debunks, found = Debunks(sources, load_entailer(DEFAULTS.entailer)), []
            for text, sources.hidden in zip_longest(texts, hidden, fillvalue=()):
                found.append((await debunks.check(Post("p", text=text), remote=False))[0])
            return found

    return asyncio.run(check())


def _only(found: Sequence[Match | None], right: Sequence[Sequence[str]]) -> list[Match | None]:
    pairs = zip(found, right, strict=True)
    return [match if match and match.fact_check.id in ids else None for match, ids in pairs]
