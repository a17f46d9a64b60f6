"""Drives the stages over a sequence of events, in one process."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice, takewhile
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self
from uuid import uuid4

import msgspec

from pamas.agents.cut import FEWEST_POSTS
from pamas.agents.hierarchy import Hierarchy
from pamas.agents.versions.archive import KEY_PREFIX, Archive, LatestOnly
from pamas.agents.versions.codec import export_model
from pamas.engine.intake import admit
from pamas.engine.messages import (
    TRAINER_KEY,
    Command,
    Feedback,
    Forget,
    ListCampaigns,
    MakeVersion,
    Reply,
    Reviewed,
    Revoke,
    Stage,
    check_reply,
)
from pamas.engine.retention import Sweeper
from pamas.engine.step import Engine, Step
from pamas.engine.trainer.model_imports import pieces_of
from pamas.records import DAY, Campaign, CampaignLabel, Erase, Event, Label, Verdict
from pamas.resume import InputChecksum, skip_done
from pamas.review.service.state import REVIEW_PREFIX, ReviewState
from pamas.settings import Settings
from pamas.state.store import Store

# A file has no arrival times, so its events are taken to come at this steady rate.
EVENTS_PER_SECOND = 100

_PROGRESS_KEY = b"#replay"
_SWEPT_PER_EVENT = 10
# A version that is not yet due in full waits until the input has grown by this share.
_LEAST_GROWTH = 1 / 80

Deliver = Callable[[list[Verdict]], None]
Prepare = Callable[[list[Event]], list[Event]]


class _Progress(msgspec.Struct):
    events: int = 0
    labels: int = 0
    events_at_release: int = 0
    labels_at_release: int = 0
    last_run: InputChecksum = msgspec.field(default_factory=InputChecksum)
    # Held for the next release, so that where a batch ends does not matter.
    feedback: list[tuple[Stage, str | None, Feedback]] = msgspec.field(
        default_factory=list, name="lessons"
    )


class Replay:
    """The engine, for files and programs. The same events give the same verdicts, however split.

    With `state`, what it counts and learns is kept in that folder for the next run. With
    `flags_only`, it gives only flags and their retractions, and is spared explaining the passes.

    >>> from pamas import Post
    >>> with Replay() as engine:
    ...     [verdict["id"] for verdict in engine.run([Post("p1", text="Hello"), Post("p1")])]
    ['p1#0']
    """

    def __init__(
        self, settings: Settings | None = None, state: Path | None = None, flags_only: bool = False
    ) -> None:
        self.settings = settings or Settings()
        self._is_kept, self._flags_only = state is not None, flags_only
        self._sweeper = Sweeper(self.settings.retention)
        self.counts: Counter[tuple[str, str]] = Counter()
        with ExitStack() as stack:
            folder = state or Path(stack.enter_context(TemporaryDirectory(prefix="pamas-")))
            self._store = Store.open(folder)
            stack.callback(self._store.close)
            self._archive = Archive(self.settings.topology)
            models = self._archive if state else LatestOnly(self.settings.topology)
            self._engine = Engine(
                self.settings, {0: self._store}, 1, models, not flags_only, has_arrival_times=False
            )
            self._restore()
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    @property
    def model(self) -> Hierarchy:
        """The version that will judge the next post."""
        return self._engine.model

    @property
    def events(self) -> int:
        """How many this state has taken, in all runs."""
        return self._progress.events

    def run(self, events: Iterable[Event], batch_size: int = 1000) -> Iterator[Verdict]:
        """Yield the verdicts on `events`, in order."""
        remaining = iter(events)
        while batch := list(islice(remaining, batch_size)):
            verdicts: list[Verdict] = []
            self.feed(batch, verdicts.extend)
            yield from verdicts

    def resume(
        self, blocks: Iterable[list[Event]], deliver: Deliver, prepare: Prepare = list
    ) -> None:
        """Feed a whole input, less its start if that is exactly what the last call got through.

        So a run that was killed can be repeated, with the same verdicts as if it had not been.
        `prepare` sees only what is fed, and what it adds is no part of the comparison.
        """
        done = self._progress.last_run
        is_same, remaining = skip_done(blocks, done)
        self.counts["event", "already_done"] += done.events * is_same
        self._progress.last_run = done if is_same else InputChecksum()
        for events in filter(None, remaining):
            trail = self._progress.last_run.extended(events if self._is_kept else ())
            self._feed(prepare(events), deliver, trail)
        if not self._is_kept:
            # No later run will deliver what the last labels say about their copies.
            step = self._begin()
            self._send_feedback(step)
            self._finish(msgspec.structs.replace(self._progress), step, deliver)

    def feed(self, events: Iterable[Event], deliver: Deliver) -> None:
        """Process one batch. Its state is saved only once `deliver` has taken its verdicts."""
        self._feed(events, deliver, InputChecksum())

    def _feed(self, events: Iterable[Event], deliver: Deliver, trail: InputChecksum) -> None:
        progress = msgspec.structs.replace(self._progress, last_run=trail)
        step = self._begin()
        present = time.time()
        if self._engine.trainer.is_outdated(step.state[0]):
            self._release(progress, step)
        for event in events:
            if not isinstance(event, Label) and self._have_labels_waited(progress):
                self._release(progress, step)
            progress.events += 1
            progress.labels += isinstance(event, Label)
            now = progress.events / EVENTS_PER_SECOND
            # These reach past the posts that are on their way, so those are finished first.
            if (is_erasure := type(event) is Erase) or type(event) is CampaignLabel:
                self._settle(step)
            admit(event, now, now, present, step.out)
            if is_erasure:
                self._settle(step)
                self._send_feedback(step)
            if self._is_release_due(progress):
                self._release(progress, step)
        self._settle(step)
        self._finish(progress, step, deliver)

    def release(self, deliver: Deliver = lambda _: None) -> None:
        """Learn from the labels so far now, without waiting for the next version to fall due.

        `deliver` takes the verdicts that they revise, such as those of their posts' copies.
        """
        step = self._begin()
        progress = msgspec.structs.replace(self._progress)
        self._release(progress, step)
        self._finish(progress, step, deliver)

    def ask(self, commands: Sequence[Command], deliver: Deliver = lambda _: None) -> Reply:
        """Carry out commands that share a token. `deliver` takes any verdicts that they revise."""
        step = self._begin()
        for command in commands:
            command.at = self._progress.events / EVENTS_PER_SECOND
            step.out.send_command(command)
        self._settle(step)
        if any(isinstance(command, Revoke | Forget) for command in commands):
            # A folder has no clock, so nothing may be left for later.
            step.out.send_feedback()
            step.out.hops[Stage.TRAINER].append(
                (TRAINER_KEY, MakeVersion(commands[0].at, urgent=True))
            )
            self._settle(step)
        if any(isinstance(command, Revoke) and not command.revoked for command in commands):
            self._progress.last_run = InputChecksum()
        self._finish(msgspec.structs.replace(self._progress), step, deliver)
        return check_reply(step.out.replies[commands[0].token])

    def take_reviews(self, reviews: Sequence[Reviewed], deliver: Deliver) -> None:
        """Meet reviews with their posts, and save what has changed in `review_state`."""
        step = self._begin()
        step.out.hops[Stage.DECIDE] += [(review.post_id, review) for review in reviews]
        self._settle(step)
        self._finish(msgspec.structs.replace(self._progress), step, deliver)

    def campaigns(self, with_crowds: bool = False, most: int = 50) -> list[Campaign]:
        """The likeliest first. `with_crowds` adds the groups that are harmless or cleared."""
        found: list[Campaign] = self.ask([ListCampaigns(0, "", None, with_crowds, most)])[
            "campaigns"
        ]
        return found

    def export_model(self) -> bytes:
        """The contents of a model file."""
        return export_model(self.model)

    def import_model(self, data: bytes) -> None:
        """Go on from the model in a file that `export_model` or `pamas model export` made."""
        self.ask(pieces_of(data, uuid4().hex, is_rollback=False))

    def archive(self) -> Archive:
        """Every version in the state folder."""
        archive = Archive(self.settings.topology, with_older=True)
        self._fill(archive)
        return archive

    def _begin(self) -> Step:
        step = self._engine.begin()
        step.out.feedback = list(self._progress.feedback)
        return step

    def _restore(self) -> None:
        [saved] = self._store.read([_PROGRESS_KEY])
        self._progress = msgspec.msgpack.decode(saved, type=_Progress) if saved else _Progress()
        self._fill(self._archive)
        self.review_state = ReviewState(self.settings.review, dict(self._under(REVIEW_PREFIX)))

    def _fill(self, archive: Archive) -> None:
        for key, value in self._under(KEY_PREFIX):
            archive.absorb({key: value})

    def _under(self, prefix: bytes) -> Iterator[tuple[bytes, bytes]]:
        return takewhile(lambda entry: entry[0].startswith(prefix), self._store.scan(prefix))

    def _is_release_due(self, progress: _Progress) -> bool:
        """Decided from the input alone, so it falls on the same event at any batch size."""
        learning = self.settings.learning
        waiting = progress.labels - progress.labels_at_release
        events = progress.events - progress.events_at_release
        return (
            waiting >= learning.labels_per_version
            or events >= learning.seconds_per_version * EVENTS_PER_SECOND
            or events >= max(FEWEST_POSTS, progress.events_at_release)
        )

    def _have_labels_waited(self, progress: _Progress) -> bool:
        """Asked only once a run of labels has ended, since no verdict needs a version before."""
        learning, learned = self.settings.learning, progress.labels_at_release
        events = progress.events - progress.events_at_release
        seconds = events / EVENTS_PER_SECOND
        if progress.labels == learned or events < _LEAST_GROWTH * progress.events:
            return False
        return progress.labels - learned >= learning.labels_for_next_version(
            learned
        ) or seconds >= learning.seconds_for_next_version(learned)

    def _release(self, progress: _Progress, step: Step) -> None:
        self._settle(step)
        now = progress.events / EVENTS_PER_SECOND
        step.out.send_feedback()
        step.out.hops[Stage.TRAINER].append((TRAINER_KEY, MakeVersion(now)))
        self._settle(step)
        keep = self.settings.retention
        if now > DAY * min(keep.passed_days, keep.flagged_days, keep.profile_days):
            budget = _SWEPT_PER_EVENT * (progress.events - progress.events_at_release)
            self._sweeper.sweep(step.state[0], now, budget, step.out)
        progress.events_at_release, progress.labels_at_release = progress.events, progress.labels

    def _send_feedback(self, step: Step) -> None:
        step.out.send_feedback()
        self._settle(step)

    def _settle(self, step: Step) -> None:
        """Deliver messages until none is left."""
        out = step.out
        while any(out.hops.values()):
            for stage in Stage:
                while hops := out.hops[stage]:
                    # Labels skip the profiles; this puts them back among their posts.
                    hops.sort(key=lambda hop: hop[1].at)
                    self._engine.run_stage(stage, step)
            self._archive.absorb(out.model_entries)
            step.state[0].changes |= out.model_entries
            out.model_entries = {}

    def _finish(self, progress: _Progress, step: Step, deliver: Deliver) -> None:
        transaction, out, shows_passes = step.state[0], step.out, not self._flags_only
        deliver([each for _, each in out.verdicts if shows_passes or each["action"] != "pass"])
        self.review_state.take(sorted([m for _, m in out.for_reviewers], key=attrgetter("at")))
        transaction.changes |= self.review_state.take_changes()
        progress.feedback = out.feedback
        transaction.changes[_PROGRESS_KEY] = msgspec.msgpack.encode(progress)
        self._store.write(transaction.changes, logged_elsewhere=not self._is_kept)
        self._progress = progress
        self.counts += out.counts
