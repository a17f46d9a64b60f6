import pytest

from tests.support.tools import ToolUnavailableError, tool


@pytest.fixture(scope="session", autouse=True)
def _tools():
    """Without the programs a test fails, so CI cannot pass by skipping."""
    try:
        tool("kustomize")
        tool("promtool")
    except ToolUnavailableError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
