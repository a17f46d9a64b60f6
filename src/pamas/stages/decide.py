"""Owns each post: gives its verdict, and meets it with its labels in whatever order they come."""

from collections.abc import Iterator, Sequence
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
from pamas.state.contents import Contents
from pamas.state.features import Features
from pamas.state.ledger import DOMAINS, MODEL_IN_USE, Case, Snapshot, decode_post, encode
from pamas.state.measures import measure
from pamas.state.profiles import DomainProfile
from pamas.state.store import Draft
from pamas.state.windows import DAY

Judged = tuple[Case, Verdict | None]


class Decide:
    def __init__(self, settings: Settings, models: Models, explain_passes: bool) -> None:
        self._settings = settings
        self._models = models
        self._explain_passes = explain_passes

    def __call__(
        self, inbox: Sequence[Visit | Labelled | Lesson | Switch], draft: Draft, out: Outbox
    ) -> None:
        # A new version takes effect at its place in the inbox, not at a batch boundary.
        for is_switch, run in groupby(
            self._with_domains(inbox, draft), lambda m: type(m) is Switch
        ):
            if is_switch:
                MODEL_IN_USE.put(draft, "", [m.version for m in run if type(m) is Switch][-1])
            else:
                self._hear([m for m in run if not isinstance(m, Switch)], draft, out)

    def model(self, draft: Draft) -> Hierarchy:
        """The version that this partition judges with."""
        return self._models.load(MODEL_IN_USE.get(draft, "") or 0)

    def _with_domains(
        self, inbox: Sequence[Visit | Labelled | Lesson | Switch], draft: Draft
    ) -> list[Visit | Labelled | Switch]:
        """Take in the lessons, and give each visit its domain's record as it stood by then."""
        names = [m.key if type(m) is Lesson else getattr(m, "domain", None) for m in inbox]
        domains = DOMAINS.load(draft, filter(None, names))
        taught: dict[str, float] = {}
        for name, message in zip(names, inbox, strict=True):
            if type(message) is Visit:
                known = domains.get(name or "")
                message.history += known.view() if known else DomainProfile.VIEW.blank
            elif type(message) is Lesson:
                domain = domains.setdefault(message.key, DomainProfile())
                domain.add(message.deceptive, message.truthful)
                taught[message.key] = message.at
        for name, at in taught.items():
            DOMAINS.put(
                draft, name, domains[name], at + self._settings.retention.profile_days * DAY
            )
        return [message for message in inbox if not isinstance(message, Lesson)]

    def _hear(self, messages: Sequence[Visit | Labelled], draft: Draft, out: Outbox) -> None:
        model = self.model(draft)
        ids = [m.post_id if isinstance(m, Visit) else m.label.post_id for m in messages]
        docket = Docket(ids, draft, out, model.topology.size)
        visits, posts = [], []
        for message in messages:
            if isinstance(message, Visit):
                if (entry := docket.entries.get(message.post_id)) and entry.post:
                    visits.append(message)
                    posts.append(decode_post(entry.post))
                else:
                    out.counts["post", "expired"] += 1
        judged = dict(self._judge(visits, posts, model)) if visits else {}
        for message in messages:
            if isinstance(message, Labelled):
                docket.label(message.label, message.at)
            elif message.post_id in judged:
                docket.open(message.post_id, *judged[message.post_id], message.at)
        docket.close(self._settings.retention)

    def _judge(
        self, visits: Sequence[Visit], posts: Sequence[Post], model: Hierarchy
    ) -> Iterator[tuple[str, Judged]]:
        features = self._features(visits, posts)
        ruling = model.judge(features)
        rows = np.flatnonzero(ruling.flagged | self._explain_passes)
        reasons = dict(zip(rows.tolist(), explain(model, features, ruling, rows), strict=True))
        flagged, probability = ruling.flagged.tolist(), ruling.probability.tolist()
        values, votes, agents = features.packed(), model.votes_cast(ruling), model.topology.size
        for row, visit in enumerate(visits):
            snapshot = encode(Snapshot(values[row], visit.author_items, votes[row]))
            subjects = visit.author, visit.item, visit.domain
            case = Case(*subjects, snapshot, probability[row], model.version)
            verdict = None
            if row in reasons:
                verdict = first_verdict(visit.post_id, case, flagged[row], reasons[row], agents)
                case.flag = orjson.dumps(verdict) if flagged[row] else None
            yield visit.post_id, (case, verdict)

    def _features(self, visits: Sequence[Visit], posts: Sequence[Post]) -> Features:
        histories = [visit.history for visit in visits]
        contents = Contents(posts, [visit.author_items for visit in visits])
        return Features(contents, measure(contents, histories, self._settings.rating_scale))
