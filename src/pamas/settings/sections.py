"""The sections of the settings, apart from those for feeds and for review."""

import re
from pathlib import Path
from typing import Annotated, Literal

import pydantic
from pydantic import BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt, SecretStr

from pamas.spelling import quote

KafkaName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
_AnyCase = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
Protocol = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_ENTRY = re.compile(
    r"(?:(?P<scheme>https?)://)?(?P<below>\*\.(?=[^.]+\.))?"
    rf"(?P<host>{_HOST.pattern})(?::(?P<port>[1-9][0-9]{{0,4}}))?/?"
)


class Section(pydantic.BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class Topics(Section):
    posts: KafkaName = "raw-posts"
    labels: KafkaName = "labels"
    flagged: KafkaName = "flagged"
    audit: KafkaName = "audit"
    campaigns: KafkaName = "campaigns"
    dead_letters: KafkaName = "dead-letters"
    verdicts: KafkaName | None = None


class Security(Section):
    protocol: Annotated[Protocol, _AnyCase] | None = None
    mechanism: Annotated[Mechanism, _AnyCase] = "SCRAM-SHA-512"
    username: str | None = None
    password: SecretStr | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    key_password: SecretStr | None = None

    @property
    def protocol_in_use(self) -> Protocol:
        """Credentials cross the network in the clear only if `protocol` says so."""
        if self.protocol:
            return self.protocol
        if self.username:
            return "SASL_SSL"
        return "SSL" if self.ca_file or self.cert_file else "PLAINTEXT"

    @property
    def uses_tls(self) -> bool:
        return self.protocol_in_use.endswith("SSL")

    @property
    def uses_sasl(self) -> bool:
        return self.protocol_in_use.startswith("SASL")


class Metrics(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] | None = None


class Learning(Section):
    labels_per_version: PositiveInt = 25
    seconds_per_version: PositiveFloat = 10
    examples: PositiveInt = 100_000
    adapt: bool = True
    memory: bool = True
    frozen: bool = False
    trusted_sources: frozenset[str] = frozenset()

    def labels_for_next_version(self, labels_so_far: int) -> int:
        """The first labels teach the most, so they do not wait for a full count."""
        return max(1, min(self.labels_per_version, labels_so_far // 10))

    def seconds_for_next_version(self, labels_so_far: int) -> float:
        """Nor do they wait the full time."""
        return min(self.seconds_per_version, labels_so_far / 500)


class Cut(Section):
    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    decisions_per_day: Annotated[int, Field(gt=0, le=10**9)] | None = None
    flags_per_hour: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None


class Retention(Section):
    flagged_days: PositiveFloat = 30
    passed_days: PositiveFloat = 7
    profile_days: PositiveFloat = 90
    partition_gib: PositiveFloat = 4


class Campaigns(Section):
    enabled: bool = True
    window_hours: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 72
    posts: Annotated[int, Field(ge=1000, le=100_000_000)] = 250_000


class ImageOptions(Section):
    """By default no image is opened or fetched, since a post's author chooses its address."""

    folder: Path | None = None
    hosts: tuple[str, ...] = ()
    most_bytes: Annotated[int, Field(ge=1, le=100_000_000)] = 5_000_000
    most_pixels: Annotated[int, Field(ge=1, le=80_000_000)] = 25_000_000
    redirects: Annotated[int, Field(ge=0, le=10)] = 2
    timeout_seconds: Annotated[float, Field(gt=0, le=600)] = 10
    per_post: Annotated[int, Field(ge=1, le=16)] = 4

    @pydantic.field_validator("hosts")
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
