"""The whole evidence review against a real llama.cpp server. This shows the protocol only."""

import asyncio
from collections import Counter
from pathlib import Path

from benchmarks.evidence.sets import documents_of, index_of, rows_of
from benchmarks.printing import table
from pamas.evaluation.review import Unlimited
from pamas.records import Post
from pamas.review.methods.methods import open_method
from pamas.review.methods.panel.rounds import ROLES
from pamas.review.methods.records import Brief, Experience, Opinion
from pamas.settings.review import MethodOptions
from tests.support.llama import MODEL, llama_server


def run(data: Path, work: Path) -> list[tuple[str, bool]]:
    index_of(documents_of(data / "averitec"), work / "averitec")
    post = Post("p", text=rows_of(data / "averitec", "train")[0]["text"])

    async def review(url: str) -> Opinion:
        # `sure = 1` sends every verdict through the persuasion module.
        evidence = {"index_dir": work / "averitec", "documents": 3, "rounds": 1, "sure": 1}
        options = MethodOptions(url=url, model=MODEL, timeout_seconds=240, evidence=evidence)
        async with open_method(options) as method:
            return await method.review(Brief(post), Experience(), Unlimited())

    with llama_server() as url:
        opinion = asyncio.run(review(url))
    turns = Counter((turn.agent, turn.failure or "valid") for turn in opinion.transcript)
    table(
        f"The panel on {MODEL}", ["Agent", "Replies", "Count"], [(*k, n) for k, n in turns.items()]
    )
    print(f"{opinion.requests} requests and {opinion.tokens:,} tokens. Accuracy: unmeasured.\n")
    has_sat = all(turns[role, "valid"] for role in ROLES) and opinion.failure in (None, "uncertain")
    return [("every agent of the panel answers", has_sat)]
