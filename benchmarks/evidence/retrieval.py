"""MAP@5 over the whole index, and what each fused signal adds to it."""

import time
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.evidence.sets import DEFAULTS, documents_of, index_of, rows_of
from benchmarks.printing import table
from pamas.review.evidence.domains import Credibility
from pamas.review.evidence.encoders import load_reranker
from pamas.review.evidence.library import WEIGHTS, fuse, rank
from pamas.review.evidence.records import Candidate, Hit, Signals
from pamas.review.evidence.wording import plain

TARGETS = {"snopes-matching": 0.93, "averitec": 0.75}


def average_precision(ranking: Sequence[Hit | Candidate], relevant: Collection[str]) -> float:
    places = [n for n, each in enumerate(ranking[:5], 1) if each.document.id in relevant]
    return sum(found / place for found, place in enumerate(places, 1)) / min(5, len(relevant))


def run(data: Path, work: Path) -> list[tuple[str, bool]]:
    credibility = Credibility.load(data / "domains" / "domains.csv")
    reranker, rows, checks = load_reranker(DEFAULTS.reranker), [], []
    for name, target in TARGETS.items():
        documents, posts = documents_of(data / name), rows_of(data / name)
        index = index_of(documents, work / name)
        index.search("to load the vectors")
        started, queries = time.process_time(), [plain(post["text"]) for post in posts]
        pools = [index.search(query) for query in queries]
        ranked = [rank(*pair, reranker, credibility) for pair in zip(queries, pools, strict=True)]
        rate = len(posts) / (time.process_time() - started)

        def scores(rankings: Sequence[Sequence[Hit | Candidate]], posts=posts) -> list[float]:
            return list(map(average_precision, rankings, (post["relevant"] for post in posts)))

        absent = {
            "credibility": not any(each.url for each in documents),
            "timeliness": not any(each.published_at for each in documents),
        }
        without = [
            "no such signal"
            if absent.get(signal)
            else fmean(scores([fuse(hits, WEIGHTS._replace(**{signal: 0})) for hits in ranked]))
            for signal in Signals._fields
        ]
        fused = scores(ranked)
        bm25 = fmean(scores([sorted(pool, key=lambda each: -each.bm25) for pool in pools]))
        figure = f"{fmean(fused):.3f} ± {stdev(fused) / len(fused) ** 0.5:.3f}"
        rows.append((name, figure, target, bm25, *without, f"{rate:.0f}"))
        checks.append((f"MAP@5 on {name}", fmean(fused) >= target))
    headings = ["Set", "Fused ± SE", "Target", "BM25 alone"]
    headings += [*(f"No {signal}" for signal in Signals._fields), "Searches a CPU-second"]
    table("Retrieval: MAP@5", headings, rows)
    return checks
