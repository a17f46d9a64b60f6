"""The short form."""

import os
from contextlib import nullcontext

import pytest

from tests.chaos import on_files, on_kafka
from tests.chaos.__main__ import PLANTED
from tests.support.broker import VARIABLE, Broker
from tests.support.deployment import PAMAS


@pytest.mark.kafka
@pytest.mark.timeout(600)
def test_every_kind_of_fault_leaves_all_counts_exact(tmp_path):
    # A broker that is not this test's own is not restarted.
    with nullcontext() if os.environ.get(VARIABLE) else Broker() as broker:
        brokers = broker.address if broker else os.environ[VARIABLE]
        assert on_kafka.run(brokers, broker, tmp_path, PAMAS, posts=10_000, kills=3, seed=0) == []


@pytest.mark.kafka
def test_a_planted_fault_is_caught_on_kafka(brokers, tmp_path):
    differences = on_kafka.run(brokers, None, tmp_path, PLANTED, 1000, 1, 0, only_kills=True)
    assert "posts and labels counted by author" in differences


def test_a_killed_score_that_is_run_again_leaves_all_counts_exact(tmp_path):
    assert on_files.run(tmp_path, PAMAS, posts=6000, kills=2, seed=0) == []


def test_a_planted_fault_is_caught_on_files(tmp_path):
    assert "contents of verdict ids" in on_files.run(tmp_path, PLANTED, posts=6000, kills=2, seed=0)
