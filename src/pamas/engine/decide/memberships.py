"""What a campaign's standing does to the verdict of one of its posts."""

from math import log, tanh

import msgspec
import orjson

from pamas.agents.reasons.explanation import Explanation
from pamas.engine.decide.verdicts import first_verdict
from pamas.engine.messages import Notice
from pamas.records import Verdict
from pamas.state.posts import Case, Membership

# A post takes this share of its distance below a bar off its campaign's log-odds. The bar is the
# cut, or so far above the feed's median, since where deception is rare all posts score low.
_OWN_SHARE, ABOVE_TYPICAL = 0.5, 1.0
_SUREST = 1e-9


def membership_of(post_id: str, case: Case, notice: Notice, bar: float, agents: int) -> Membership:
    own = log(max(case.probability, _SUREST) / max(1 - case.probability, _SUREST))
    log_odds = notice.log_odds - _OWN_SHARE * max(bar - own, 0)
    if notice.label:
        flagged = notice.label == "deceptive"
        probability = float(flagged)
    elif notice.is_suspected and (log_odds > 0 or case.flagged_by_models or _is_held(case)):
        flagged, probability = True, max(case.probability, 0.5 + 0.5 * tanh(log_odds / 2))
    else:
        return Membership(notice.campaign_id)

    earlier: Verdict | None = orjson.loads(case.flag) if case.flag and flagged else None
    text = (
        f"{'Part of' if flagged else 'Cleared with'} campaign {notice.campaign_id}: {notice.text}"
    )
    why = Explanation(
        f"{text} {earlier['explanation']}" if earlier else text,
        [{"coordinator": "campaigns", "decision": "deceptive", "key_cue": notice.text}] * flagged,
        notice.auditor_flags * flagged + (earlier["auditor_flags"] if earlier else []),
        len(notice.auditor_flags),
        len(notice.auditor_flags),
    )
    told = msgspec.structs.replace(
        case,
        probability=probability,
        calibrated=bool(notice.label),
        audited=False,
        shown_chance=1.0,
    )
    verdict = first_verdict(post_id, told, flagged, why, agents)
    return Membership(notice.campaign_id, flagged, orjson.dumps(verdict), bool(notice.label))


def _is_held(case: Case) -> bool:
    """A flag stays for as long as the campaign is suspected, though its odds may waver."""
    return bool(case.membership and case.membership.flagged and not case.membership.is_labelled)
