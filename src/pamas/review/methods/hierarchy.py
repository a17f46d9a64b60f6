"""The fast path's hierarchy, with language models as its auditors and decision-maker."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from math import isnan, nan

import numpy as np
from msgspec.structs import replace

from pamas.agents.routing import EVERYONE, Poll, Sureness
from pamas.agents.topology import Topology
from pamas.agents.trust import Trust
from pamas.records import CoordinatorSummary
from pamas.review.methods.chat import Chat
from pamas.review.methods.hierarchy_views import auditor_view, whole_view, with_model_auditors
from pamas.review.methods.quoting import quote
from pamas.review.methods.records import Brief, Budget, Experience, Note, Opinion, Task
from pamas.review.methods.replies import LONGEST_STATEMENT, QUESTIONS, REMARK, Answer, answer_shape
from pamas.review.methods.session import Agent, ChatSession
from pamas.state.compiled import Floats

DECISION_MAKER = "decision_maker"

# To end a poll. Every vote costs a request, so a flag gets no more votes than a pass.
_AMONG_COORDINATORS, _IN_GROUPS = Sureness(1.5, 1.5), Sureness(2.0, 2.0)
Records = Mapping[str, tuple[float, ...]]
# A summary lists every post behind it, for erasure. So it cannot absorb notes for ever.
MOST_POSTS_IN_A_NOTE = 100


@dataclass
class ModelHierarchy:
    name: str
    chat: Chat
    task: Task

    async def review(self, brief: Brief, experience: Experience, budget: Budget) -> Opinion:
        work = _HierarchyReview(self.chat, self.task, brief, experience, budget)
        opinion = await work.session.hold(work.deliberate())
        woken = {turn.agent for turn in opinion.transcript}
        activated = len(woken) + len(work.leads)
        return replace(opinion, agents_activated=activated, agents_total=work.topology.size)

    async def learn(
        self, experience: Experience, brief: Brief, opinion: Opinion, truth: bool, budget: Budget
    ) -> Experience:
        if opinion.decision is None:
            return experience
        work = _HierarchyReview(self.chat, self.task, brief, experience, budget)
        groups = work.topology.groups
        trust = learn_trust(list(map(_coordinator, groups)), experience.trust, opinion.votes, truth)
        for names in groups.values():
            trust |= learn_trust(list(map(_auditor, names)), experience.trust, opinion.votes, truth)
        notes = experience.notes if opinion.decision == truth else await work.reflect(opinion)
        return replace(experience, trust=trust, notes=notes)


class _HierarchyReview:
    """One post before the hierarchy."""

    def __init__(
        self, chat: Chat, task: Task, brief: Brief, experience: Experience, budget: Budget
    ) -> None:
        self.session = ChatSession(chat, budget)
        self.topology = with_model_auditors(brief.topology or Topology.declared())
        self.leads: dict[str, float] = {}
        self._answers: dict[str, Answer] = {}
        self._options, self._brief, self._experience = chat.options, brief, experience
        self._question, self._shape = QUESTIONS[task], answer_shape(task)
        duty = f"You give the final verdict on a post. {self._question.text}"
        self._decision_maker = Agent(DECISION_MAKER, chat.options.endpoint("decision_maker"), duty)
        # Some posts wake everyone, or those who sleep could never earn trust.
        digest = blake2b(b"review" + brief.post.id.encode(errors="replace"), digest_size=4).digest()
        draw = int.from_bytes(digest) / 2**32
        self._is_routed = draw >= chat.options.whole_tree_share
        most = chat.options.post_characters
        self._views = {name: self._view(name, most) for name in self.topology.seated}

    async def deliberate(self) -> Opinion:
        groups = list(self.topology.groups)
        lead = await poll_in_turn(
            trust_in(list(map(_coordinator, groups)), self._experience.trust),
            np.array([sum(self._vote_rms(group)) for group in groups]),
            lambda member: self._consult(groups[member]),
            _AMONG_COORDINATORS if self._is_routed else EVERYONE,
        )
        if not self._answers and any(self._views.values()):
            # Alone, the decision-maker is not the reviewer that earned the weight.
            return self.session.abstain()
        leads = {group: vote for group, vote in self.leads.items() if not isnan(vote)}
        summaries = tuple(map(self._summary, leads))
        reports = [line for each in summaries for line in self._report(each)]
        if not isnan(lead):
            reports.append(f"Their vote, weighted by trust: {self._side(lead)}.")
        notes = quote_notes(self._experience.notes)

        def prompt(most: int) -> str:
            parts = [whole_view(self._brief, self.topology, most)]
            parts += ["\n".join(["Your coordinators report:", *reports])] * bool(reports)
            parts += [f"Your notes on past mistakes:\n{notes}"] * bool(notes)
            return "\n\n".join(parts)

        # Notes come from other authors' posts, and their erasure would not find this transcript.
        final = await self.session.ask(self._decision_maker, self._shape, prompt, withheld=notes)
        if final is None:
            return self.session.abstain()
        votes = {_auditor(name): answer.evidence for name, answer in self._answers.items()}
        votes |= {_coordinator(group): vote for group, vote in leads.items()}
        return Opinion(
            *final,
            votes=votes | {DECISION_MAKER: final.evidence},
            coordinator_summaries=summaries,
            tokens_saved_pct=self._tokens_saved_pct(),
        )

    async def reflect(self, mistake: Opinion) -> tuple[Note, ...]:
        said, truth = map(self._question.word, (bool(mistake.decision), not mistake.decision))
        why = f", because {quote(mistake.reason, LONGEST_STATEMENT)}" if mistake.reason else ""

        def prompt(most: int) -> str:
            return (
                f"{whole_view(self._brief, self.topology, most)}\n\nYou said {said}{why}. "
                f"A moderator found it {truth}. Write the general lesson, naming nobody."
            )

        notes, session = self._experience.notes, self.session
        if lesson := await session.in_time(session.ask(self._decision_maker, REMARK, prompt)):
            notes += (Note(lesson, (self._brief.post.id,)),)
        return await condense(notes, self._options.notes, self._decision_maker, session)

    async def _consult(self, group: str) -> float:
        names = self.topology.groups[group]
        self.leads[group] = await poll_in_turn(
            trust_in(list(map(_auditor, names)), self._experience.trust),
            np.array(self._vote_rms(group)),
            lambda member: self._audit(names[member]),
            _IN_GROUPS if self._is_routed else EVERYONE,
        )
        return self.leads[group]

    async def _audit(self, name: str) -> float:
        answer = await self.session.ask(self._agent(name), self._shape, partial(self._view, name))
        if answer is None:
            return nan
        self._answers[name] = answer
        return answer.evidence

    def _agent(self, name: str) -> Agent:
        duty = (
            f"You are an auditor, who sees only a few aspects of a post. {self._question.text} "
            "Judge from those aspects alone. If they say little, give a confidence near 50."
        )
        return Agent(_auditor(name), self._options.auditor_endpoint(name), duty)

    def _view(self, name: str, most: int) -> str:
        return auditor_view(self._brief, self.topology.auditors[name], most)

    def _vote_rms(self, group: str) -> list[float]:
        """An auditor that has something to see is expected to give log-odds of about 1."""
        return [float(bool(self._views[name])) for name in self.topology.groups[group]]

    def _heard(self, group: str) -> list[Answer]:
        names = self.topology.groups[group]
        return [self._answers[name] for name in names if name in self._answers]

    def _summary(self, group: str) -> CoordinatorSummary:
        lead = self.leads[group]
        cues = [each for each in self._heard(group) if each.reason and each.evidence * lead >= 0]
        cue = max(cues, key=lambda each: each.confidence).reason if cues else None
        return {
            "coordinator": group,
            "decision": "tied" if lead == 0 else "deceptive" if lead > 0 else "truthful",
            "key_cue": cue or "",
        }

    def _report(self, summary: CoordinatorSummary) -> list[str]:
        """The group's cue, and its strongest dissent: a minority's cue must not drown."""
        group, lead = summary["coordinator"], self.leads[summary["coordinator"]]
        lines = [f"- {group}: {self._side(lead)}, {quote(summary['key_cue'], LONGEST_STATEMENT)}"]
        others = [each for each in self._heard(group) if each.evidence * lead <= 0]
        for each in sorted(others, key=lambda each: -each.confidence):
            if each.reason and each.reason != summary["key_cue"]:
                dissent = quote(each.reason, LONGEST_STATEMENT)
                return [*lines, f"  One auditor says {self._side(each.evidence)}: {dissent}"]
        return lines

    def _side(self, lead: float) -> str:
        return self._question.word(lead > 0) if lead else "tied"

    def _tokens_saved_pct(self) -> float:
        """Sleeping auditors are priced by their prompts' length, at the woken ones' rate."""
        woken = {turn.agent for turn in self.session.turns}
        paid = [turn for turn in self.session.turns if turn.reply and turn.agent != DECISION_MAKER]
        if not paid:
            return 0.0
        unsent = sum(
            len(self._agent(name).instructions(self._shape)) + len(view)
            for name, view in self._views.items()
            if view and _auditor(name) not in woken
        )
        saved = unsent * sum(turn.tokens for turn in paid) / sum(len(turn.prompt) for turn in paid)
        return round(100 * saved / (saved + self.session.tokens), 1)


def _auditor(name: str) -> str:
    return f"auditor:{name}"


def _coordinator(name: str) -> str:
    return f"coordinator:{name}"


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
