import sys
from typing import NamedTuple

import orjson
import pytest

from pamas.cli import main
from pamas.evaluation.synthetic import generate
from tests.support.feeds import write_lines


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [orjson.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def pamas(tmp_path, monkeypatch, capsys):
    """Runs the command line in a folder that holds train.jsonl and test.jsonl."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    rows = [post | {"label": label} for post, label in generate(900)]
    write_lines(tmp_path / "train.jsonl", rows[:600])
    write_lines(tmp_path / "test.jsonl", rows[600:])

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pamas", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code or 0, *capsys.readouterr())

    return run
