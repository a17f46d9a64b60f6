"""Runs the review methods from synchronous tests."""

import asyncio
from math import inf

from pamas.records import Post
from pamas.review.methods.methods import open_method
from pamas.review.methods.records import Brief, Experience
from pamas.settings.review import Review

BRIEF = Brief(Post("p1", text="The dam has burst, and the mayor is hiding it."))
NOVICE = Experience()
OWN_MODELS = {
    role: {"model": role} for role in ("leader", "annotator_1", "annotator_2", "annotator_3")
} | {"decision_maker": {"model": "chief"}}


class Purse:
    def __init__(self, requests=inf):
        self.requests = requests
        self.reserved, self.settled = [], []

    async def reserve(self, tokens):
        if len(self.reserved) >= self.requests:
            return False
        self.reserved.append(tokens)
        return True

    def settle(self, reserved, used):
        self.settled.append((reserved, used))


def options_for(url, **changes):
    usual = {"url": url, "model": "m", "agents": OWN_MODELS, "retry_seconds": 0}
    return Review(**usual | {"whole_tree_share": 0} | changes)


def review(
    url,
    method,
    brief=BRIEF,
    experience=NOVICE,
    shared_budget=None,
    task="disinformation",
    **changes,
):
    async def run():
        async with open_method(options_for(url, **changes), method, task) as opened:
            return await opened.review(brief, experience, shared_budget or Purse())

    return asyncio.run(run())


def learn(url, experience, brief, opinion, truth, **changes):
    async def run():
        async with open_method(options_for(url, **changes), "hierarchy") as opened:
            return await opened.learn(experience, brief, opinion, truth, Purse())

    return asyncio.run(run())
