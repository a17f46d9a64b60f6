"""A real llama.cpp server with SmolLM2-135M, fetched into the cache on first use."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.broker import CACHE
from tests.support.tools import ToolUnavailableError, _run

PACKAGE = "llama.cpp=9222=cpu*"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_CONVERTER_NEEDS = ("gguf", "huggingface_hub", "numpy")
_SECONDS_TO_LOAD = 120


@contextmanager
def llama_server(context=4096, key=None):
    """Yields the url of a server on loopback. It answers to any model name."""
    programs = _programs()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [programs / "llama-server", "--model", _weights(programs), "--host", "127.0.0.1"]
    command += ["--port", port, "--ctx-size", context, "--parallel", 1, "--threads", 1]
    command += ["--api-key", key] if key else []
    log = CACHE / "llama-server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
    try:
        _wait_until_loaded(process, f"http://127.0.0.1:{port}/health", log)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def _wait_until_loaded(process, url, log):
    deadline = time.monotonic() + _SECONDS_TO_LOAD
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if httpx.get(url, trust_env=False).is_success:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.1)
    raise ToolUnavailableError(f"llama-server did not start:\n{log.read_text()[-2000:]}")


def _programs():
    folder = CACHE / f"llama-{PACKAGE.split('=')[1]}"
    finished = folder / ".finished"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
        command = ["micromamba", "create", "--yes", "--quiet", "--prefix", folder]
        command += ["--override-channels", "--channel", "conda-forge", PACKAGE]
        _run(command, "Could not fetch llama.cpp from conda-forge")
        finished.touch()
    return folder / "bin"


def _weights(programs):
    weights = CACHE / f"{MODEL.split('/')[1]}-q8.gguf"
    if not weights.exists():
        work = CACHE / "llama-conversion"
        work.mkdir(exist_ok=True)
        # The converter's libraries stay out of the project's own environment.
        command = [sys.executable, "-m", "uv", "run", "--quiet", "--no-project", "--isolated"]
        command += ["--python", sys.executable, *(f"--with={each}" for each in _CONVERTER_NEEDS)]
        command += [Path(__file__).with_name("smollm_to_gguf.py"), MODEL, work]
        _run(command, f"Could not fetch and convert {MODEL}")
        quantise = [programs / "llama-quantize", work / "f16.gguf", work / "q8.gguf", "Q8_0"]
        _run(quantise, f"Could not quantise {MODEL}")
        (work / "q8.gguf").rename(weights)
        shutil.rmtree(work)
    return weights
