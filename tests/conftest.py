"""Fixtures for every test."""

import os

import pytest

from tests.support.broker import VARIABLE, BrokerUnavailableError, kafka_broker


@pytest.fixture(scope="session", autouse=True)
def _without_the_shells_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PAMAS_")]:
            if name != VARIABLE:
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def brokers():
    """The address of a real broker. Without one a test fails, so CI cannot pass by skipping."""
    try:
        with kafka_broker() as address:
            yield address
    except BrokerUnavailableError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
