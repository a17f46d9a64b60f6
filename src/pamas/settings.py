"""Settings, from flags, `PAMAS_*` variables and pamas.toml, in that order."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from pamas.agents.cut import CutPolicy
from pamas.agents.hierarchy import Policy
from pamas.agents.topology import Names, Topology
from pamas.errors import PamasError, suggestion
from pamas.review_settings import Review

KafkaName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Topics(Section):
    posts: KafkaName = "raw-posts"
    labels: KafkaName = "labels"
    flagged: KafkaName = "flagged"
    audit: KafkaName = "audit"
    dead_letters: KafkaName = "dead-letters"
    verdicts: KafkaName | None = None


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


class Cut(Section):
    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    flags_per_hour: PositiveFloat | None = None


class Retention(Section):
    flagged_days: PositiveFloat = 30
    passed_days: PositiveFloat = 7
    profile_days: PositiveFloat = 90
    partition_gib: PositiveFloat = 4


class OwnDimension(Section):
    """A field of the feed that auditors may read."""

    path: str
    kind: Literal["number", "category"]


class Settings(Section):
    """docs/settings.md describes each one."""

    brokers: str = "127.0.0.1:9092"
    name: KafkaName = "pamas"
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
    review: Review = Review()
    dimensions: dict[Annotated[str, Field(pattern=r"^\w{1,60}$")], OwnDimension] = {}
    auditors: Names = {}
    groups: Names = {}

    @property
    def policy(self) -> Policy:
        return Policy(self.routing, CutPolicy(self.cut.precision, self.cut.flags_per_hour))

    @property
    def topology(self) -> Topology:
        return Topology.declared(self.auditors, self.groups, tuple(self.dimensions))


class _Variables(Settings, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PAMAS_", env_nested_delimiter="__", env_ignore_empty=True
    )


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Read and check the settings. Flags that are None were not given."""
    config = config or Path(os.environ.get("PAMAS_CONFIG") or "pamas.toml")
    values: dict[str, Any] = {}
    try:
        if config != Path("pamas.toml") or config.exists():
            values = tomllib.loads(config.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise PamasError(f"cannot read {config}: {error}") from None
    try:
        for layer in (EnvSettingsSource(_Variables)(), flags):
            _merge(values, layer)
        settings = Settings(**values)
    except SettingsError as error:
        raise PamasError(
            f"a PAMAS_ variable that holds a list or table must be JSON: {error}"
        ) from None
    except ValidationError as error:
        raise PamasError(" ".join(map(_describe, error.errors()))) from None
    _check(settings, config)
    return settings


def _merge(values: dict[str, Any], layer: dict[str, Any]) -> None:
    for key, value in layer.items():
        if isinstance(value, dict) and isinstance(values.setdefault(key, {}), dict):
            _merge(values[key], value)
        elif value is not None:
            values[key] = value


def _describe(problem: Any) -> str:
    path = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        return f'setting "{path}": {problem["msg"]}.'
    known = []
    for name, value in Settings():
        known.append(name)
        known += [f"{name}.{key}" for key, _ in value] if isinstance(value, BaseModel) else []
    return f'unknown setting "{path}".' + suggestion(path, known)


def _check(settings: Settings, config: Path) -> None:
    if settings.rating_scale[0] >= settings.rating_scale[1]:
        raise PamasError('setting "rating_scale": give the lowest rating, then the highest.')
    topics = [topic for _, topic in settings.topics if topic]
    if len(set(topics)) < len(topics):
        raise PamasError('setting "topics": each needs a topic of its own.')
    try:
        settings.review.check(settings.topology)
    except PamasError as error:
        raise PamasError(f"{config}: {error}") from None
