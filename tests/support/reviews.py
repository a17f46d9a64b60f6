"""A review method that needs no server, and short ways to run one."""

from contextlib import nullcontext

import orjson
from msgspec.structs import replace

from pamas import Settings
from pamas.review.methods.records import Note, Opinion, Turn
from pamas.review.on_files import review_events

RESERVED, USED = 300, 100


def reviewing(**options):
    """Settings under which every post is uncertain. The address is never called."""
    review = {"url": "http://127.0.0.1/v1", "model": "m", "margin": 100} | options
    return Settings(review=review)


def review_section(url, **options):
    """The same for a deployment, with a budget period that no run straddles."""
    review = {"url": url, "model": "m", "margin": 100, "budget_hours": 1e7} | options
    return "".join(f"review.{key} = {orjson.dumps(v).decode()}\n" for key, v in review.items())


class Scripted:
    """`decide(post)` gives True, False, or the word for a failure."""

    def __init__(self, decide, name="scripted", reason="It reads so.", confidence=0.95):
        self.name, self.decide, self.reason, self.confidence = name, decide, reason, confidence
        self.read, self.taught = [], []

    async def review(self, brief, experience, budget):
        if not await budget.reserve(RESERVED):
            return Opinion(None, failure="budget")
        self.read.append(brief.post.id)
        decision = self.decide(brief.post)
        budget.settle(RESERVED, USED * isinstance(decision, bool))
        turn = Turn("chief", "m", 0, f"Judge: {brief.post.text}", "{}", None, USED)
        if isinstance(decision, str):
            return Opinion(None, failure=decision, transcript=(turn,))
        return Opinion(decision, self.confidence, self.reason, tokens=USED, transcript=(turn,))

    async def learn(self, experience, brief, opinion, truth, budget):
        self.taught.append((brief.post.id, truth))
        note = Note(f"Mind {brief.post.text}", (brief.post.id,))
        return replace(experience, notes=(*experience.notes[-20:], note))


def review(engine, method, events, block=1000, every=500):
    """The verdicts, and what became of the requests."""
    verdicts, blocks = [], [events[n : n + block] for n in range(0, len(events), block)]
    return verdicts, review_events(engine, nullcontext(method), blocks, verdicts.extend, every)
