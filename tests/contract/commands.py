"""Runs commands in this process, since starting one for each `pamas explain` takes a second."""

import io
import json
import os
import sys
from contextlib import redirect_stdout
from unittest.mock import patch

import pytest

from pamas import parse_event
from pamas.__main__ import main


def pamas(*arguments):
    """What the command prints, whatever the settings of the shell and the folder."""
    argv = ["pamas", *map(str, arguments)]
    argv += [] if "--config" in argv else ["--config", os.devnull]
    environment = {name: x for name, x in os.environ.items() if not name.startswith("PAMAS_")}
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        patch.object(sys, "argv", argv),
        patch.dict(os.environ, environment, clear=True),
        redirect_stdout(out),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    assert not ended.value.code, f"{argv} ended with status {ended.value.code}"
    return out.buffer.getvalue()


def explain(post_id, state):
    return json.loads(pamas("explain", post_id, "--json", "--state", state))


def events(records):
    return [parse_event(json.dumps(record).encode()) for record in records]
