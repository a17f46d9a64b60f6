"""Every setting, with its type and its default."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)

from pamas.agents.cut import CutPolicy
from pamas.agents.hierarchy import Policy
from pamas.agents.topology import Names, Topology
from pamas.images.options import ImageOptions
from pamas.settings.feeds import FieldPaths, Format, LabelPaths, Registry
from pamas.settings.review import Review

KafkaName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
_AnyCase = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
Protocol = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]


class Section(BaseModel):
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


class OwnDimension(Section):
    """A field of the feed that auditors may read."""

    path: str
    kind: Literal["number", "category", "text"]


class Settings(Section):
    """docs/settings.md describes each one."""

    brokers: str = "127.0.0.1:9092"
    security: Security = Security()
    name: KafkaName = "pamas"
    shadow: bool = False
    instance: KafkaName | None = None
    partitions: PositiveInt = 6
    replication: PositiveInt | None = None
    session_seconds: Annotated[float, Field(ge=6, le=300)] = 30
    state_dir: Path = Path(".pamas")
    rating_scale: tuple[float, float] = (1, 5)
    audit_rate: Annotated[float, Field(ge=0, le=1)] = 0.05
    routing: bool = True
    cut: Cut = Cut()
    topics: Topics = Topics()
    metrics: Metrics = Metrics()
    learning: Learning = Learning()
    retention: Retention = Retention()
    campaigns: Campaigns = Campaigns()
    review: Review = Review()
    images: ImageOptions = ImageOptions()
    dimensions: dict[Annotated[str, Field(pattern=r"^\w{1,60}$")], OwnDimension] = {}
    format: Format = Format.AUTO
    date_format: Annotated[str, Field(pattern="%")] | None = None
    decimal_mark: Literal[".", ","] | None = None
    fields: FieldPaths = FieldPaths()
    labels: LabelPaths = LabelPaths()
    registry: Registry = Registry()
    auditors: Names = {}
    groups: Names = {}

    @property
    def hashes_images(self) -> bool:
        return self.campaigns.enabled and self.images.is_configured

    @property
    def policy(self) -> Policy:
        return Policy(self.routing, CutPolicy(self.cut.precision))

    @property
    def topology(self) -> Topology:
        return Topology.declared(self.auditors, self.groups, tuple(self.dimensions))
