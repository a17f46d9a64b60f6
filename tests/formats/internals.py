"""All that these tests and their recorder take from beneath the public API."""

# ruff: noqa: F401

import sys
from typing import get_args

import msgspec

from pamas.agents.versions.archive import KEY_PREFIX as MODEL_PREFIX
from pamas.agents.versions.archive import Archive
from pamas.agents.versions.codec import import_model
from pamas.cli import app
from pamas.engine.campaigns.images import answer_to
from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.decide.referrals import brief_of
from pamas.engine.messages import (
    TRAINER_KEY,
    AliasUpdate,
    Explain,
    Finding,
    Forget,
    ForReviewer,
    ListCampaigns,
    ListSources,
    MakeVersion,
    Message,
    ModelPiece,
    NotifyMembers,
    Outbox,
    Reviewed,
    Revoke,
    Stage,
    Visit,
)
from pamas.feeds.reader import Reader
from pamas.review.distillation.run import distill
from pamas.review.evidence.index import Index
from pamas.review.methods.learned_screen import LearnedScreen
from pamas.review.methods.methods import open_method
from pamas.review.methods.records import Opinion
from pamas.review.methods.transcripts import pack_transcript
from pamas.review.on_files import review_events
from pamas.review.service.state import EXPERIENCE_PREFIX, REVIEW_PREFIX, ReviewState
from pamas.review.student import Recipe, Student, read_manifest
from pamas.state.blocks import POSTS
from pamas.state.examples import EXAMPLES, MODEL_PIECES, SAMPLES, TRAINER, features_of
from pamas.state.profiles import SUBJECTS
from pamas.state.store import Store, partition_of
from pamas.state.table import STATE_FORMAT, Table, route_of
from pamas.stream.envelopes import pack, unpack
from pamas.stream.outputs import Outputs
from pamas.stream.round import Partitions
from pamas.stream.services.reviewer import ReviewLog
from pamas.stream.topics import Internal, create_internal_topics, create_public_topics


def tables():
    """Every table of the engine, by its prefix."""
    modules = [each for name, each in sys.modules.items() if name.startswith("pamas.")]
    found = [x for each in modules for x in vars(each).values() if isinstance(x, Table)]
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
