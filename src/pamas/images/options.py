"""The `[images]` section of the settings. docs/images.md describes each."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

from pamas.spelling import quote

_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_ENTRY = re.compile(
    r"(?:(?P<scheme>https?)://)?(?P<below>\*\.(?=[^.]+\.))?"
    rf"(?P<host>{_HOST.pattern})(?::(?P<port>[1-9][0-9]{{0,4}}))?/?"
)


class ImageOptions(BaseModel):
    """By default no image is opened or fetched, since a post's author chooses its address."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    folder: Path | None = None
    hosts: tuple[str, ...] = ()
    most_bytes: Annotated[int, Field(ge=1, le=100_000_000)] = 5_000_000
    most_pixels: Annotated[int, Field(ge=1, le=80_000_000)] = 25_000_000
    redirects: Annotated[int, Field(ge=0, le=10)] = 2
    timeout_seconds: Annotated[float, Field(gt=0, le=600)] = 10
    per_post: Annotated[int, Field(ge=1, le=16)] = 4

    @field_validator("hosts")
    @classmethod
    def _check_hosts(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        hosts = tuple(host.strip().lower() for host in hosts)
        for host in hosts:
            if not _ENTRY.fullmatch(host):
                raise ValueError(
                    f"{quote(host.rpartition('@')[2])} is not a host in ASCII with no path or "
                    'password, like "img.example.com", "*.example.com" or "http://cache:8080"'
                )
        return hosts

    @property
    def is_configured(self) -> bool:
        return bool(self.folder or self.hosts)

    def allows(self, scheme: str, host: str, port: int | None) -> bool:
        """`port` is None for the scheme's own.

        >>> options = ImageOptions(hosts=("*.example.com",))
        >>> [options.allows("https", host, None) for host in ("a.example.com", "anexample.com")]
        [True, False]
        """
        usual = 443 if scheme == "https" else 80
        return bool(_HOST.fullmatch(host)) and any(
            scheme in ("https", entry["scheme"])
            and (host.endswith(f".{entry['host']}") if entry["below"] else host == entry["host"])
            and int(entry["port"] or usual) == (usual if port is None else port)
            for entry in filter(None, map(_ENTRY.fullmatch, self.hosts))
        )
