"""Stops a client without waiting for ever on a broker that is gone."""

import asyncio
import logging
from typing import Protocol

_STOP_SECONDS = 5.0

log = logging.getLogger(__name__)


class Stoppable(Protocol):
    async def stop(self) -> None: ...


async def stop_in_time(service: Stoppable) -> None:
    stopping = asyncio.ensure_future(service.stop())
    await asyncio.wait([stopping], timeout=_STOP_SECONDS)
    if stopping.cancel() or stopping.cancelled() or stopping.exception():
        log.warning("%s did not stop cleanly", type(service).__name__)
