"""A worker's answers to Kubernetes' three probes. They are served from another thread."""

import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment


class Health:
    def __init__(self, stall_seconds: float) -> None:
        # A worker restarts itself after this long without progress. The probe allows for that.
        self.stall_seconds = stall_seconds
        self.has_recovered = False
        self.is_ready = False
        self.beat()

    def beat(self) -> None:
        """Note progress: work done, a check that none is waiting, or a try to reach Kafka."""
        self.beat_at = time.monotonic()

    @property
    def is_live(self) -> bool:
        return time.monotonic() - self.beat_at < 2 * self.stall_seconds

    def beside(self, metrics: WSGIApplication) -> WSGIApplication:
        def serve(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
            probes = {
                "/startup": self.has_recovered,
                "/ready": self.is_ready,
                "/live": self.is_live,
            }
            if request["PATH_INFO"] not in probes:
                return metrics(request, respond)
            status = "200 OK" if probes[request["PATH_INFO"]] else "503 Service Unavailable"
            respond(status, [("Content-Type", "text/plain")])
            return [f"{status}\n".encode()]

        return serve
