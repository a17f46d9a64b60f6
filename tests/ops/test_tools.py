"""Fetching the programs."""

import pytest

from tests.support.tools import ToolUnavailableError, tool

pytestmark = pytest.mark.ops


@pytest.mark.parametrize(
    ("program", "missing"), [("kustomize", "micromamba"), ("promtool", "promtool")]
)
def test_a_program_that_cannot_be_fetched_names_what_is_missing(
    program, missing, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolUnavailableError, match=f"`{missing}` is not on PATH"):
        tool(program, tmp_path)
