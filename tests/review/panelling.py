"""Runs the panel on a library in memory, with a script for each kind of reply."""

import asyncio
import json
from contextlib import aclosing
from types import SimpleNamespace

from pamas.records import Post
from pamas.review.evidence.records import Document, Evidence, Hit, Signals
from pamas.review.methods.chat import Chat
from pamas.review.methods.panel.rounds import ROLES, Panel
from tests.review.reviewing import Purse, options_for
from tests.support.chat_server import Reply, completion

POST = Post("p1", text="The Elm dam has burst, and the CORRUPT mayor is hiding it. Flee now!")
CHECK = Document(
    "check",
    "The Elm dam burst in May.",
    url="https://checks.example/elm",
    publisher="Checks",
    published_at=86400,
    rating="False",
)
REPORT = Document("report", "Engineers found the [old]  dam sound. It's untrue that it leaks.")
IMAGE = SimpleNamespace(data=b"not much of a picture", media_type="image/png")
OWN_MODELS = {role: {"model": role} for role in ROLES}


class Shelf:
    """Finds `first` for the claim, and `later` for each question."""

    def __init__(self, first=(CHECK,), later=(REPORT, CHECK), outages=None, sight=None):
        self.first, self.later, self.outages, self.sight = first, later, outages or {}, sight
        self.searches = []

    async def search(self, query, post, entities=(), pages=()):
        documents = [*(self.later if self.searches else self.first), *pages]
        self.searches.append((query, list(entities), list(pages)))
        return Evidence([Hit(each, 0.8, Signals(1, 1, 1, 1)) for each in documents], self.outages)

    async def look_at(self, images):
        if isinstance(self.sight, Exception):
            raise self.sight
        return self.sight


def kind(request):
    return request.body["response_format"]["json_schema"]["name"]


def ruling(verdict="fake", confidence=90, why="D1 rates it false.", cites=(("D1", "dam burst"),)):
    citations = [{"document": handle, "quote": words} for handle, words in cites]
    return {
        "citations": citations,
        "justification": why,
        "verdict": verdict,
        "confidence": confidence,
    }


def script(**changes):
    """Each change is the fields of a reply, a whole `Reply`, or a function of the request."""
    replies = {
        "remark": {"text": "A flooded street."},
        "claim": {"claim": "The Elm dam has burst.", "entities": ["Elm dam"]},
        "question": lambda request: {"question": f"What would the {request.model} check?"},
        "response": {"answer": "It held.", "citations": [{"document": "D2", "quote": "dam sound"}]},
        "ruling": ruling(),
        "persuasion": {"techniques": [{"name": "Appeal to Time", "quote": "flee now"}]},
    } | changes

    def play(request):
        reply = replies[kind(request)]
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else completion(json.dumps(reply))

    return play


def hear(url, library=None, post=POST, images=(), shared_budget=None, **changes):
    async def run():
        options = options_for(url, **{"agents": OWN_MODELS} | changes)
        async with aclosing(Chat(options)) as chat:
            return await Panel(chat, library or Shelf()).review(
                post, images, shared_budget or Purse()
            )

    return asyncio.run(run())
