"""The decision-maker's experience memory: what it made of its mistakes."""

from pamas.review.methods.quoting import quote
from pamas.review.methods.records import Note
from pamas.review.methods.replies import LONGEST_STATEMENT, REMARK
from pamas.review.methods.session import Agent, ChatSession

# A summary lists every post behind it, for erasure. So it cannot absorb notes for ever.
MOST_POSTS_IN_A_NOTE = 100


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
