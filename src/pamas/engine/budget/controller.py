"""Spends a day's decisions on its highest scores, one post at a time."""

from collections import Counter
from collections.abc import Sequence
from math import inf, log, nextafter
from typing import NamedTuple

from msgspec import field

from pamas.engine.budget.accounts import Account, Accounts, Place
from pamas.engine.budget.scores import RecentScores, StoredScores
from pamas.engine.budget.traffic import Traffic
from pamas.records import DAY, HOUR
from pamas.settings import Cut
from pamas.state.encoding import Stored
from pamas.state.posts import Case
from pamas.state.store import Transaction
from pamas.state.table import Table, everywhere

# Shares of the budget: drawn at random; open to flags and draws once it is spent; for extras.
_RANDOM, _OVERDRAFT, _EXTRAS = 0.1, 0.1, 0.1
# Of the passes that are forecast. A feed that dies down early would leave the budget unspent.
_COUNTED_ON = 0.7
# Chances are published to six places.
_LEAST_CHANCE = 1e-6
_SHORTEST_MEMORY = 1000
# A first day whose dates have no times is taken to bring this many posts for each decision.
_POSTS_PER_DECISION = 5
# A rise in log-odds that is worth asking again about a flag that the budget withheld.
_WORSE = 1.0
# Leaves room for rounding, and for a score that was only just high enough.
_SAME = 0.1


class Candidate(NamedTuple):
    log_odds: float
    # The model's own cut.
    cut: float
    created_at: float | None
    at: float
    # Two independent numbers from 0 to 1, fixed by the post's id.
    draw: float
    tie_break: float


class Choice(NamedTuple):
    """The cut that a post meets and, if that passes it, its chance of an audit."""

    cut: float
    # None leaves it to `audit_rate`.
    audit_chance: float | None
    is_audited: bool = False


class Forecasts(Stored):
    partitions: int
    traffic: Traffic = field(default_factory=Traffic)
    flags: StoredScores = field(default_factory=StoredScores)
    passes: StoredScores = field(default_factory=StoredScores)
    # When a post last arrived on about its own date.
    live_at: float = -inf


FORECASTS = Table("Jf", Forecasts, everywhere)


class Budget:
    """One partition's part in `cut.decisions_per_day` or `cut.flags_per_hour`, if either is set."""

    def __init__(self, settings: Cut, place: Place) -> None:
        self.has_audits = settings.decisions_per_day is not None
        self.may_lower_cut = not self.has_audits and settings.precision is None
        self.place = place
        # So that absurd rates stay finite when they are shared out.
        self.per_day = settings.decisions_per_day or 24 * min(settings.flags_per_hour or 0, 1e9)

    def choose(
        self, posts: Sequence[Candidate], transaction: Transaction, counts: Counter[tuple[str, str]]
    ) -> list[Choice]:
        """For new posts, in order. Each choice rests only on the posts before it."""
        batch = _Batch(self, transaction, counts)
        choices = list(map(batch.choose, posts))
        batch.save()
        return choices

    def choose_again(self, post: Candidate, earlier: Case, transaction: Transaction) -> Choice:
        """An edited post keeps its place in the audit sample, and a flag is paid for once."""
        before, cut = _log_odds(earlier.probability), post.cut
        if earlier.flag:
            # `flags_per_hour` may have flagged it from under the model's cut.
            cut = min(cut, before - _SAME) if self.may_lower_cut else cut
        elif not earlier.stands_flagged:
            cut = before + _WORSE if before > cut else cut
            if post.log_odds > cut and not self.allow_extra(transaction, post.created_at, post.at):
                cut = post.log_odds
        return Choice(cut, earlier.shown_chance, earlier.audited and post.log_odds <= cut)

    def allow_extra(self, transaction: Transaction, created_at: float | None, at: float) -> bool:
        """Whether a post that has had its first verdict may still be shown. If so, it is counted.

        Such extras get a tenth of a day's budget at most. Without a budget, all are allowed.
        """
        if not self.per_day:
            return True
        date = created_at
        if self.place.has_arrival_times:
            forecasts = FORECASTS.get(transaction, "")
            date = (forecasts and forecasts.traffic.now) or at
        if date is None:
            return True
        accounts, day = Accounts(transaction, self.place.partitions), int(date // DAY)
        account = accounts.of(day, at)
        if account.extras >= self.place.share(int(_EXTRAS * self.per_day), day):
            return False
        account.extras += 1
        accounts.save()
        return True


class _Batch:
    def __init__(
        self, budget: Budget, transaction: Transaction, counts: Counter[tuple[str, str]]
    ) -> None:
        self._per_day, self._place = budget.per_day, budget.place
        self._has_audits, self._may_lower_cut = budget.has_audits, budget.may_lower_cut
        self._transaction, self._counts = transaction, counts
        partitions = budget.place.partitions
        self._state = state = FORECASTS.get(transaction, "") or Forecasts(partitions)
        if state.partitions != partitions:
            state.traffic.scale(state.partitions / partitions)
            state.partitions = partitions
        self._flags, self._passes = RecentScores(state.flags), RecentScores(state.passes)
        self._accounts = Accounts(transaction, partitions)

    def save(self) -> None:
        self._state.flags, self._state.passes = self._flags.stored(), self._passes.stored()
        FORECASTS.put(self._transaction, "", self._state)
        self._accounts.save()

    def choose(self, post: Candidate) -> Choice:
        if (date := self._date_of(post)) is None:
            self._counts["budget", "undated"] += 1
            return Choice(post.cut, None)
        traffic, day = self._state.traffic, int(date // DAY)
        traffic.tick(date, _POSTS_PER_DECISION * self._per_day / self._place.partitions)
        account, share = self._accounts.of(day, post.at), self._place.share(self._per_day, day)
        overdraft = self._place.share(int(_OVERDRAFT * self._per_day), day)
        is_flag = post.log_odds > post.cut
        rate, scores = (traffic.flags, self._flags) if is_flag else (traffic.passes, self._passes)
        rank = scores.rank(post.log_odds, post.tie_break, max(rate.usual, _SHORTEST_MEMORY))

        # Flags come first, so they may take back some of what audits have had.
        limit = share + min(overdraft, int(account.audits))
        flags_wanted, passes_wanted = self._shares_wanted(day, account, share, limit)
        is_chosen = rank <= flags_wanted if is_flag else rank <= passes_wanted
        is_flagged = is_chosen and (is_flag or self._may_lower_cut)
        chance = None
        if self._has_audits:
            chance = 1.0 if is_chosen else self._random_chance(account, share, overdraft)
        is_audited = not is_flagged and post.draw < (chance or 0)
        account.shown += is_flagged or is_audited
        account.audits += is_audited and is_chosen
        if is_flag and not is_flagged:
            self._counts["budget", "flag_withheld"] += 1
        if day == traffic.day:
            traffic.add(date, is_flag)

        cut = post.cut
        if flags_wanted < 1:
            cut = max(cut, self._flags.score_at(flags_wanted))
        elif self._may_lower_cut and passes_wanted:
            cut = min(cut, self._passes.score_at(passes_wanted))
        # Within a bin of the histogram, the tie-break has decided.
        if is_flagged:
            return Choice(min(cut, nextafter(post.log_odds, -inf)), chance)
        return Choice(max(cut, post.log_odds), chance, is_audited)

    def _date_of(self, post: Candidate) -> float | None:
        date, state = post.created_at, self._state
        if not self._place.has_arrival_times:
            return state.traffic.now if date is None else date
        if date is None or date > post.at - DAY:
            state.live_at = post.at
            return post.at if date is None else min(date, post.at)
        # Beside a live feed, old posts are today's work: they must not bring budgets of their own.
        return post.at if post.at - state.live_at < HOUR else date

    def _shares_wanted(
        self, day: int, account: Account, share: int, limit: int
    ) -> tuple[float, float]:
        """Of the flags and of the passes still to come, the top shares that can be afforded."""
        traffic = self._state.traffic
        # A post of another day meets the standard of a whole day, while its own has anything left.
        rest, spent = (1 - traffic.position, account.shown) if day == traffic.day else (1.0, 0.0)
        flags, passes = traffic.flags.per_day * rest, traffic.passes.per_day * rest
        left = share - spent - _RANDOM * share * rest * self._has_audits
        of_flags = max(left + limit - share, 0) / (flags + 1) if account.shown < limit else 0.0
        of_passes = max(left - flags, 0) / (_COUNTED_ON * passes + 1) * (account.shown < share)
        if self._has_audits:
            return of_flags, of_passes
        # A quota of flags is never filled from the lower half of the feed.
        upper_half = max(passes - flags, 0) / (2 * passes + 1)
        return of_flags, min(of_passes, upper_half) if self._may_lower_cut else 0.0

    def _random_chance(self, account: Account, share: int, overdraft: int) -> float:
        if account.shown >= share + overdraft:
            return 0.0
        posts = max(self._state.traffic.per_day, share, 1)
        return max(round(_RANDOM * share / posts, 6), _LEAST_CHANCE)


def _log_odds(probability: float) -> float:
    if not 0 < probability < 1:
        return inf if probability else -inf
    return log(probability / (1 - probability))
