"""All that these tests and their recorder take from beneath the public API."""

# ruff: noqa: F401

import sys
from typing import get_args

import msgspec

from pamas.agents.archive import KEY_PREFIX as MODEL_PREFIX
from pamas.agents.archive import Archive
from pamas.agents.codec import import_model
from pamas.agents.evidence.index import Index
from pamas.agents.review.learned_screen import LearnedScreen
from pamas.agents.review.methods import open_method
from pamas.agents.review.records import Opinion
from pamas.agents.student.manifest import read_manifest
from pamas.agents.student.serving import Student
from pamas.cli import app
from pamas.distillation.recipe import Recipe
from pamas.distillation.run import distill
from pamas.feeds.reader import Reader
from pamas.file_review import review_events
from pamas.stages.campaigns.fetched import answer_to
from pamas.stages.messages import (
    TRAINER_KEY,
    Explain,
    Finding,
    Forget,
    ForReviewer,
    ListCampaigns,
    ListSources,
    Message,
    ModelPiece,
    Named,
    Outbox,
    Release,
    Retell,
    Reviewed,
    Revoke,
    Stop,
    Visit,
)
from pamas.stages.review.briefs import brief_of
from pamas.stages.review.notebook import EXPERIENCE_PREFIX
from pamas.stages.review.state import REVIEW_PREFIX, ReviewState
from pamas.stages.review.transcripts import pack_transcript
from pamas.state.campaigns.tables import CAMPAIGN_KEY
from pamas.state.examples import EXAMPLES, MODEL_PIECES, SAMPLES, TRAINER, features_of
from pamas.state.ledger import POSTS
from pamas.state.store import Store
from pamas.state.table import STATE_FORMAT, Table, route_of
from pamas.stream.envelopes import pack, partition_of, unpack
from pamas.stream.outputs import Outputs
from pamas.stream.relay import run_in_turn
from pamas.stream.review_log import ReviewLog
from pamas.stream.shard import Shard
from pamas.stream.topics import Internal, create_internal_topics, create_public_topics


def tables():
    """Every table of the engine, by its prefix."""
    modules = [each for name, each in sys.modules.items() if name.startswith("pamas.")]
    found = [x for each in modules for x in vars(each).values() if type(x) is Table]
    return {each.prefix: each for each in found}


def tags_of(union):
    return {kind.__struct_config__.tag for kind in get_args(union)}


def homes_of(key, partitions):
    """The partitions that hold an entry of a table."""
    route = route_of(key)
    if route is None:
        return list(range(partitions))
    return [route % partitions if isinstance(route, int) else partition_of(route, partitions)]


def read_request_for_review(record):
    return msgspec.msgpack.decode(record[1:], type=ForReviewer)


def read_request_for_images(record):
    return msgspec.msgpack.decode(record[1:], type=Visit)
