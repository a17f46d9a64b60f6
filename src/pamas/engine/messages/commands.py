"""What operators ask, and the replies that they get."""

from typing import Any

from pamas.engine.messages.base import Timed
from pamas.errors import PamasError


class Asked(Timed):
    """From an operator. The reply carries the same token."""

    token: str


class Explain(Asked, tag=10):
    post_id: str


class ListSources(Asked, tag=11):
    pass


class Revoke(Asked, tag=12):
    source: str
    revoked: bool


class ModelPiece(Asked, tag=13):
    """Part of a model file, which takes effect with its last piece."""

    index: int
    pieces: int
    data: bytes
    is_rollback: bool


class Forget(Asked, tag=18):
    authors: list[str]


class ListCampaigns(Asked, tag=45):
    campaign_id: str | None = None
    # Whether to list harmless and cleared crowds too.
    with_crowds: bool = False
    most: int = 50


Command = Explain | ListCampaigns | ListSources | Revoke | ModelPiece | Forget

# JSON data. A command that could not be met has its reason under "error".
Reply = dict[str, Any]


def check_reply(reply: Reply) -> Reply:
    if "error" in reply:
        raise PamasError(reply["error"])
    return reply
