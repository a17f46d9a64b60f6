"""The review method's experience, and the labels that wait to be added to it."""

from collections import Counter
from collections.abc import Callable, Container, Mapping

from msgspec import field
from msgspec.structs import replace

from pamas.engine.messages import ReviewExample
from pamas.review.methods.records import Experience
from pamas.state.memory_table import MemoryTable
from pamas.state.windows import Stored

EXPERIENCE_PREFIX = b"review/experience/"

_MOST_LESSONS = 500


class Origin(Stored):
    """The label that a note came from."""

    key: str
    author: str | None


class Learned(Stored):
    experience: Experience = field(default_factory=Experience)
    # By post id. Notes outlive their posts, so an erasure could not otherwise find them.
    origins: dict[str, Origin] = field(default_factory=dict)


class ReviewerMemory:
    def __init__(self, saved: Mapping[bytes, bytes], counts: Counter[str]) -> None:
        self.lessons = MemoryTable(b"review/lesson/", ReviewExample, saved)
        # By reviewer.
        self.learned = MemoryTable(EXPERIENCE_PREFIX, Learned, saved)
        self._counts = counts

    def experience(self, reviewer: str) -> Experience:
        return self.learned.get(reviewer, Learned()).experience

    def offer(self, lesson: ReviewExample) -> None:
        self.lessons[lesson.key] = lesson
        if len(self.lessons) > _MOST_LESSONS:
            del self.lessons[next(iter(self.lessons))]
            self._counts["lesson_shed"] += 1

    def finish(self, lesson: ReviewExample, experience: Experience) -> None:
        """The lesson, or the labels behind older notes, may have gone while it was learned."""
        if self.lessons.get(lesson.key) is lesson:
            del self.lessons[lesson.key]
            reviewer = lesson.finding.reviewer
            origins = self.learned.get(reviewer, Learned()).origins
            origin = {lesson.post_id: Origin(lesson.key, lesson.author)}
            self._save(reviewer, experience, origins | origin)
            self._counts["learned"] += 1

    def unteach(self, key: str) -> None:
        self.lessons.pop(key, None)
        self._drop_notes(lambda origin: origin.key == key)

    def erase(self, authors: Container[str | None]) -> None:
        for key in [key for key, each in self.lessons.items() if each.author in authors]:
            del self.lessons[key]
        self._drop_notes(lambda origin: origin.author in authors)

    def erase_all(self) -> None:
        self.lessons.clear()
        self._drop_notes(lambda _: True)

    def keep_only(self, reviewer: str) -> None:
        for key in [k for k, each in self.lessons.items() if each.finding.reviewer != reviewer]:
            del self.lessons[key]

    def _drop_notes(self, is_gone: Callable[[Origin], bool]) -> None:
        for reviewer, learned in list(self.learned.items()):
            kept = {post: each for post, each in learned.origins.items() if not is_gone(each)}
            if len(kept) < len(learned.origins):
                self._save(reviewer, learned.experience, kept)

    def _save(self, reviewer: str, experience: Experience, origins: dict[str, Origin]) -> None:
        notes = tuple(note for note in experience.notes if origins.keys() >= set(note.post_ids))
        cited = {post: origins[post] for note in notes for post in note.post_ids}
        self.learned[reviewer] = Learned(replace(experience, notes=notes), cited)
