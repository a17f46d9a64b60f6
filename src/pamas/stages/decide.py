"""Owns each post: gives its verdict, and meets it with its labels in whatever order they come."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import orjson

from pamas.agents.archive import Models
from pamas.agents.explanation import explain
from pamas.agents.hierarchy import Hierarchy
from pamas.records import Post, Verdict
from pamas.settings import Settings
from pamas.stages.docket import Docket
from pamas.stages.messages import Labelled, Lesson, Outbox, Switch, Visit
from pamas.stages.verdicts import first_verdict
from pamas.state.features import Features
from pamas.state.ledger import DOMAINS, MODEL_IN_USE, Case
from pamas.state.profiles import Labels, View
from pamas.state.store import Draft
from pamas.state.windows import DAY


class Decide:
    def __init__(self, settings: Settings, models: Models, explain_passes: bool) -> None:
        self._settings = settings
        self._models = models
        self._explain_passes = explain_passes

    def __call__(
        self, inbox: Sequence[Visit | Labelled | Lesson | Switch], draft: Draft, out: Outbox
    ) -> None:
        # What the trainer sends takes effect at its place in the inbox, not at a batch boundary.
        for from_trainer, run in groupby(inbox, lambda m: isinstance(m, Lesson | Switch)):
            messages = list(run)
            if from_trainer:
                self._take_in([m for m in messages if isinstance(m, Lesson | Switch)], draft)
            else:
                self._hear([m for m in messages if isinstance(m, Visit | Labelled)], draft, out)

    def model(self, draft: Draft) -> Hierarchy:
        """The version that this partition judges with."""
        return self._models.load(MODEL_IN_USE.get(draft, "") or 0)

    def _take_in(self, messages: Sequence[Lesson | Switch], draft: Draft) -> None:
        keep = self._settings.retention.profile_days * DAY
        for message in messages:
            if isinstance(message, Switch):
                MODEL_IN_USE.put(draft, "", message.version)
            else:
                labels = DOMAINS.get(draft, message.key) or Labels()
                labels.add(message.change)
                DOMAINS.put(draft, message.key, labels, message.at + keep)

    def _hear(self, messages: Sequence[Visit | Labelled], draft: Draft, out: Outbox) -> None:
        model = self.model(draft)
        ids = [m.post_id if isinstance(m, Visit) else m.label.post_id for m in messages]
        docket = Docket(ids, draft, out, model, self._settings.retention)
        visits = [m for m in messages if isinstance(m, Visit) and m.post_id in docket.posts]
        judged = self._judge(visits, docket.posts, model, draft) if visits else {}
        for post_id, message in zip(ids, messages, strict=True):
            if isinstance(message, Labelled):
                docket.label(message.label, message.at)
            elif post_id in judged:
                docket.open(post_id, *judged.pop(post_id), message.at)
            else:
                out.counts["post", "expired"] += 1
        docket.save()

    def _judge(
        self, visits: Sequence[Visit], posts: dict[str, Post], model: Hierarchy, draft: Draft
    ) -> dict[str, tuple[Case, Verdict | None]]:
        domains = DOMAINS.load(draft, filter(None, [visit.subjects.domain for visit in visits]))
        for visit in visits:
            if labels := domains.get(visit.subjects.domain or ""):
                visit.context.domain = View(labels.deceptive, labels.truthful)
        features = Features(
            [posts[visit.post_id] for visit in visits],
            [visit.context for visit in visits],
            self._settings.rating_scale,
        )
        ruling = model.judge(features)
        rows = np.flatnonzero(ruling.flagged | self._explain_passes)
        reasons = dict(zip(rows.tolist(), explain(model, features, ruling, rows), strict=True))

        judged: dict[str, tuple[Case, Verdict | None]] = {}
        outcomes = model.votes_cast(ruling), ruling.probability.tolist(), ruling.flagged.tolist()
        for row, (visit, votes, probability, flagged) in enumerate(
            zip(visits, *outcomes, strict=True)
        ):
            case = Case(visit.subjects, visit.context, votes, probability, model.version, None)
            verdict = None
            if row in reasons:
                verdict = first_verdict(visit.post_id, case, flagged, reasons[row], model)
                case.flag = orjson.dumps(verdict) if flagged else None
            judged[visit.post_id] = case, verdict
        return judged
