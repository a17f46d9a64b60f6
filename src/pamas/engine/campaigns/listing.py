"""Answers `pamas campaigns`."""

from heapq import nlargest
from itertools import takewhile

from pamas.engine.campaigns.crowds import Crowds
from pamas.engine.campaigns.members import Members
from pamas.engine.campaigns.membership import EXAMPLES
from pamas.engine.campaigns.tables import CROWDS, IMPLIED_BY, Crowd
from pamas.engine.messages import ListCampaigns, Reply
from pamas.state.store import Transaction

_MOST_LISTED = 1000


def list_campaigns(
    request: ListCampaigns, crowds: Crowds, members: Members, transaction: Transaction
) -> Reply:
    """One by its id, with more of its posts; or the likeliest, those that await a label first."""
    most = min(request.most, _MOST_LISTED)

    def item(name: str, crowd: Crowd, examples: int) -> object:
        post_ids = crowds.membership.members(name, examples)
        post_ids = post_ids or members.of(name, crowd, None, request.at)[:examples]
        return crowds.membership.item(name, crowd, post_ids)

    if request.campaign_id:
        if found := crowds.touched.get(request.campaign_id, request.at):
            return {"campaigns": [item(*found, most)], "total": 1}
        return {"error": f'there is no campaign "{request.campaign_id}", or it has expired'}

    def is_wanted(crowd: Crowd) -> bool:
        # Or each shared link and text would be listed twice.
        is_telling = crowd.kind not in IMPLIED_BY or crowd.is_audited or crowd.revision >= 0
        return not crowd.part_of and (crowd.is_campaign or (request.with_crowds and is_telling))

    stored = takewhile(
        lambda x: x[0].startswith(CROWDS.prefix), transaction.store.scan(CROWDS.prefix)
    )
    entries = dict(stored) | {key: value for key, value in transaction.changes.items() if value}
    wanted = [pair for pair in CROWDS.among(entries) if is_wanted(pair[1])]
    best = nlargest(most, wanted, key=lambda x: (x[1].is_campaign, not x[1].labels, x[1].log_odds))
    return {"campaigns": [item(*pair, EXAMPLES) for pair in best], "total": len(wanted)}
