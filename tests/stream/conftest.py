import pytest

from tests.support.deployment import Deployment


@pytest.fixture
def deployment(brokers, tmp_path):
    """Topic names of its own, and no worker yet."""
    with Deployment(brokers, tmp_path, partitions=2) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def running(brokers, tmp_path_factory):
    """One worker that many tests share. They keep apart by using ids of their own."""
    with Deployment(brokers, tmp_path_factory.mktemp("running"), partitions=3) as deployment:
        deployment.start("disk")
        yield deployment
