"""What a reviewer is told about a post. Workers only pass on bytes; reviewers unpack them."""

from math import isnan

import msgspec

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.topology import Topology
from pamas.engine.messages import ReviewExample, ReviewRequest
from pamas.review.methods.records import Brief
from pamas.state.features.matrix import unpack
from pamas.state.features.measures import MEASURES
from pamas.state.posts import decode_post, decode_snapshot, encode

_decode_backdrop = msgspec.msgpack.Decoder(tuple[dict[str, float], Topology]).decode


def backdrop_of(model: Hierarchy) -> bytes:
    """The part of a brief that all posts share."""
    return encode((model.norms.typical(), model.topology))


def brief_to_check(request: ReviewRequest) -> Brief:
    return Brief(decode_post(request.post), is_uncertain=False)


def brief_of(message: ReviewRequest | ReviewExample) -> Brief:
    snapshot = decode_snapshot(message.snapshot)
    measures = zip(MEASURES, unpack([snapshot.values])[0].tolist(), strict=True)
    features = {name: value for name, value in measures if not isnan(value)}
    typical, topology = _decode_backdrop(message.model_context)
    return Brief(decode_post(message.post), features, typical, snapshot.author_items, topology)
