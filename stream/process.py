"""Starts a worker or reviewer, stops it on a signal, and restarts it when Kafka has failed it."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn, cast

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from pamas.collector import collecting_seldom
from pamas.engine.warm_up import warm_up
from pamas.errors import PamasError
from pamas.settings import Settings
from pamas.stream import topics
from pamas.stream.faust_app import RestartNeededError
from pamas.stream.health import Health
from pamas.stream.metrics import Metrics, ProcessMetrics
from pamas.stream.worker import Worker

_EXIT_SECONDS = 30.0
_RETRY_SECONDS = 2.0
# Counts, across restarts, how many have come in quick succession.
_RESTARTS = "_PAMAS_RESTARTS"
_MOST_RESTARTS = 5
_QUICK_SECONDS = 30.0

# Goes on until the event is set.
Work = Callable[[AIOKafkaAdminClient, Health, asyncio.Event], Awaitable[None]]

log = logging.getLogger(__name__)


async def run_worker(settings: Settings) -> None:
    metrics = Metrics()

    async def work(admin: AIOKafkaAdminClient, health: Health, stopping: asyncio.Event) -> None:
        await topics.create_public_topics(admin, settings)
        await topics.check_outputs(admin, settings)
        internal = await topics.create_internal_topics(admin, settings)
        # Numba would load all of SciPy's linear algebra, 30 MB, only to see whether it is there.
        sys.modules.setdefault("scipy.linalg.cython_blas", cast(Any, None))
        warm_up()
        log.info("joining the group; a killed worker holds its partitions until its session ends")
        with collecting_seldom():
            async with Worker(settings, admin, internal, metrics, health).running() as worker:
                while not stopping.is_set():
                    await worker.work()
                await worker.report()

    await supervise(settings, metrics, work)


async def supervise(settings: Settings, metrics: ProcessMetrics, work: Work) -> None:
    """Work until SIGTERM or SIGINT, which let the round in hand finish."""
    started, stopping = time.monotonic(), asyncio.Event()
    health = Health(stall_seconds=30 + 3 * settings.session_seconds)
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, _wind_down, stopping, health)
    if _RESTARTS in os.environ:
        metrics.serve(settings.metrics, health)
        said = None
        while not stopping.is_set() and (cause := await topics.obstacle(settings)):
            if cause != said:
                log.warning("waiting: %s", said := cause)
            health.beat()
            await asyncio.sleep(_RETRY_SECONDS)
        if stopping.is_set():
            return
    watchdog = asyncio.create_task(_watch(health, stopping))
    async with topics.admin_client(settings) as admin:
        try:
            if _RESTARTS not in os.environ:
                metrics.serve(settings.metrics, health)
            await work(admin, health, stopping)
        except (KafkaError, RestartNeededError, TimeoutError) as error:
            if not stopping.is_set():
                _restart(str(error) or type(error).__name__, time.monotonic() - started)
            log.warning("stopped during a failure of Kafka; the batch in hand will be redone")
    watchdog.cancel()
    log.info("stopped")


async def _watch(health: Health, stopping: asyncio.Event) -> None:
    """Counts its own waits, not the clock, so that a long refit is not taken for a stall."""
    idle, last_beat = 0, health.beat_at
    while idle < health.stall_seconds or stopping.is_set():
        await asyncio.sleep(1)
        idle, last_beat = idle + 1 if health.beat_at == last_beat else 0, health.beat_at
    _restart(f"no progress in {idle} seconds", idle)


def _restart(cause: str, seconds_run: float) -> NoReturn:
    """Begin again in this process, with fresh connections. That is as safe as a crash."""
    restarts = int(os.environ.get(_RESTARTS, 0)) + 1 if seconds_run < _QUICK_SECONDS else 0
    if restarts > _MOST_RESTARTS:
        raise PamasError(f"Kafka keeps failing: {cause}")
    log.warning("restarting as soon as Kafka can be reached, after this: %s", cause)
    command = [sys.executable, *sys.orig_argv[1:]]
    os.execve(sys.executable, command, os.environ | {_RESTARTS: str(restarts)})


def _wind_down(stopping: asyncio.Event, health: Health) -> None:
    stopping.set()
    health.is_ready = False
    asyncio.get_running_loop().call_later(_EXIT_SECONDS, _give_up)


def _give_up() -> None:
    """aiokafka retries for as long as Kafka is away. Leaving abruptly is as safe as a crash."""
    log.error("could not stop in %d seconds; the batch in hand will be redone", _EXIT_SECONDS)
    os._exit(2)
