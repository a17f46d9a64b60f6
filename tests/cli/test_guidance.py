"""What the command line says to someone who is new to it."""

import asyncio
import sys
from importlib.metadata import version

import numba
import pytest

from pamas.cli import command_client
from pamas.cli.terminal import notice_of_compiling
from pamas.stream.admin import client


def test_help_puts_every_command_in_a_named_panel(pamas):
    shown = pamas("--help").out
    assert "─ Commands ─" not in shown
    assert shown.index("On files") < shown.index("demo") < shown.index("On Kafka")


def test_the_version_is_the_installed_one(pamas):
    assert pamas("--version") == (0, f"pamas {version('pamas')}\n", "")


@pytest.mark.parametrize(("is_terminal", "notices"), [(True, 1), (False, 0)])
def test_compiling_is_announced_once_and_only_on_a_terminal(
    is_terminal, notices, capsys, monkeypatch
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    double = numba.njit(lambda number: 2 * number)
    with notice_of_compiling():
        assert (double(1), double(1.5)) == (2, 3)
    with notice_of_compiling():
        assert double(2) == 4
    assert capsys.readouterr().err.count("Compiling") == notices


def test_a_wait_for_the_workers_is_not_silent(pamas, monkeypatch):
    async def slow_workers(settings, commands):
        await asyncio.sleep(0.01)
        return [{"sources": []}]

    monkeypatch.setattr(client, "ask", slow_workers)
    assert pamas("labels", "sources").err == ""
    monkeypatch.setattr(command_client, "_QUIET_SECONDS", 0)
    assert 'Waiting for a worker of "pamas"' in pamas("labels", "sources").err


@pytest.mark.kafka
@pytest.mark.parametrize(
    "command",
    ["explain p1", "erase a1", "campaigns", "campaigns show c1", "labels revoke x", "model list"],
)
def test_shadow_points_a_command_at_the_shadow(command, pamas, brokers, monkeypatch):
    monkeypatch.setenv("PAMAS_NAME", "absent")
    result = pamas(*command.split(), "--shadow", "--brokers", brokers)
    assert 'no deployment named "absent-shadow"' in result.err
