"""What labels teach the hierarchy: the trust that its polls go by, and notes on its mistakes."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

import numpy as np

from pamas.agents.routing import Poll, Sureness
from pamas.agents.trust import Trust
from pamas.review.methods.quoting import quote
from pamas.review.methods.records import Note
from pamas.review.methods.replies import LONGEST_STATEMENT, REMARK
from pamas.review.methods.session import Agent, ChatSession
from pamas.state.compiled import Floats

Records = Mapping[str, tuple[float, ...]]
# A summary lists every post behind it, for erasure. So it cannot absorb notes for ever.
MOST_POSTS_IN_A_NOTE = 100


def trust_in(names: Sequence[str], records: Records) -> Trust:
    trust = Trust(len(names))
    for row, name in zip(trust.record, names, strict=True):
        if len(records.get(name, ())) == row.size:
            row.flat[:] = records[name]
    return trust


def learn_trust(
    names: Sequence[str], records: Records, votes: Mapping[str, float], truth: bool
) -> dict[str, tuple[float, ...]]:
    trust = trust_in(names, records)
    cast = np.array([[votes.get(name, np.nan) for name in names]])
    trust.learn(cast, np.array([float(truth)]), np.ones(1))
    rows = zip(names, trust.record, strict=True)
    return {name: tuple(row.ravel().tolist()) for name, row in rows}


async def poll_in_turn(
    trust: Trust, vote_rms: Floats, ask: Callable[[int], Awaitable[float]], sure: Sureness
) -> float:
    """The lead on one post. A member whose `vote_rms` is 0 is not woken."""
    weights, members, rows = trust.factors.reshape(1, -1), trust.ranking, np.arange(1)
    poll = Poll(weights, weights * vote_rms, sure)
    for member, _ in poll.turns(members, rows):
        poll.votes[0, member] = await ask(member)
    return float(poll.leads(members, rows)[0])


def quote_notes(notes: tuple[Note, ...]) -> str:
    return "\n".join(f"- {quote(note.text, LONGEST_STATEMENT)}" for note in notes)


async def condense(
    notes: tuple[Note, ...], most: int, decision_maker: Agent, session: ChatSession
) -> tuple[Note, ...]:
    """At most `most` notes. The older half is summarised; failing that, the oldest go."""
    if len(notes) <= most:
        return notes
    old, recent = notes[: -(most // 2)], notes[-(most // 2) :]
    post_ids = tuple(dict.fromkeys(each for note in old for each in note.post_ids))
    if len(post_ids) <= MOST_POSTS_IN_A_NOTE:
        prompt = f"Your older notes:\n{quote_notes(old)}\nSum them up as one general lesson."
        if summary := await session.in_time(session.ask(decision_maker, REMARK, lambda _: prompt)):
            return Note(summary, post_ids), *recent
    return notes[-most:]
