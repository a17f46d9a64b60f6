"""All the stages of one partition, over one store."""

from collections.abc import Callable, Sequence
from typing import Any

from pamas.agents.versions.archive import Models
from pamas.engine.budget.accounts import IN_A_FILE, Place
from pamas.engine.budget.controller import Budget
from pamas.engine.campaigns.fetched import request_for
from pamas.engine.campaigns.stage import Campaigns
from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.decide.stage import Decide
from pamas.engine.dedupe import Dedupe
from pamas.engine.messages import Outbox, Stage, Visit
from pamas.engine.profiles import Profiler
from pamas.engine.trainer.stage import Trainer
from pamas.errors import check_format
from pamas.settings import Settings
from pamas.state import reputation
from pamas.state.posts import AUTHORS, ITEMS, LINKS, POSTS, TEXTS
from pamas.state.store import Store, Transaction
from pamas.state.table import STATE_FORMAT, sweep

FORMAT_KEY = b"#format"
_STAMP = b"%d" % STATE_FORMAT

StageFunction = Callable[[Sequence[Any], Transaction, Outbox], None]


class Partition:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        models: Models,
        explain_passes: bool,
        place: Place = IN_A_FILE,
    ) -> None:
        self.store = store
        [stored_format] = store.read([FORMAT_KEY])
        check_format("the stored state", int(stored_format or 0), STATE_FORMAT)
        self._is_stamped = False
        self._sweep_from = b""
        self.decide = Decide(settings, models, explain_passes, Budget(settings.cut, place))
        self.trainer = Trainer(settings, models)
        keep = settings.retention
        self.stages: dict[Stage, StageFunction] = {
            Stage.DEDUPE: Dedupe(settings),
            Stage.AUTHOR: Profiler(Stage.AUTHOR, Stage.ITEM, AUTHORS, keep),
            Stage.ITEM: Profiler(Stage.ITEM, Stage.TEXT, ITEMS, keep),
            Stage.TEXT: Profiler(Stage.TEXT, Stage.LINK, TEXTS, keep),
            Stage.LINK: _LinkStage(settings),
            Stage.CAMPAIGN: Campaigns(settings),
            Stage.DECIDE: self.decide,
            Stage.TRAINER: self.trainer,
        }

    def transaction(self) -> Transaction:
        """Begin a batch. Its changes must be written before the next begins."""
        transaction = Transaction(self.store)
        self._is_stamped = self._is_stamped or self.store.read([FORMAT_KEY]) == [_STAMP]
        if not self._is_stamped:
            reputation.migrate(transaction)
            transaction.changes[FORMAT_KEY] = _STAMP
        return transaction

    def expire(self, transaction: Transaction, now: float, budget: int, out: Outbox) -> bool:
        """Delete those of the next `budget` entries whose time has passed. True after the last."""
        self._sweep_from, expired = sweep(transaction, now, self._sweep_from, budget)
        for _, entry in POSTS.among(expired):
            out.counts["label", "never_matched"] += len(entry.early_labels)
        return not self._sweep_from


class _LinkStage:
    """Also sends posts to the campaign stage. What that says of one reaches decide after it."""

    def __init__(self, settings: Settings) -> None:
        self._links = Profiler(Stage.LINK, Stage.DECIDE, LINKS, settings.retention)
        self._finds_campaigns = settings.campaigns.enabled
        self._hashes_images = settings.hashes_images

    def __call__(self, inbox: Sequence[Visit], transaction: Transaction, out: Outbox) -> None:
        self._links(inbox, transaction, out)
        if self._finds_campaigns:
            out.hops[Stage.CAMPAIGN] += [
                (CAMPAIGN_KEY, each)
                for each in inbox
                if each.text_keys
                or each.sketch
                or each.link
                or each.ties
                or each.attached
                or each.image_hashes
                or each.rating is not None
            ]
        if self._hashes_images:
            out.image_requests += [
                request_for(each) for each in inbox if type(each) is Visit and each.image_references
            ]
