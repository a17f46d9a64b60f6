"""Fixtures for every test."""

import os

import pytest

from tests.support.broker import VARIABLE, BrokerUnavailableError, kafka_broker
from tests.support.secure_broker import secured_broker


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


@pytest.fixture(scope="session")
def secure_broker(tmp_path_factory):
    """A broker of the tests' own, whatever PAMAS_TEST_BROKERS says. See `SecureBroker`."""
    try:
        with secured_broker(tmp_path_factory.mktemp("certificates")) as broker:
            yield broker
    except BrokerUnavailableError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
