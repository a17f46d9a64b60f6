"""The settings, read from flags, `PAMAS_*` variables and pamas.toml, in that order."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from pamas.agents.cut import CutPolicy
from pamas.agents.hierarchy import Policy
from pamas.agents.topology import Names, Topology
from pamas.errors import PamasError, suggestion
from pamas.settings import sections
from pamas.settings.feeds import FieldPaths, Format, LabelPaths, OwnDimension, Registry
from pamas.settings.review import Review
from pamas.settings.sections import KafkaName, Section, Security, Topics

_DimensionName = Annotated[str, Field(pattern=r"^\w{1,60}$")]
_OTHER_VARIABLES = ("PAMAS_CONFIG", "PAMAS_TEST_BROKERS")
# What Kubernetes sets for a Service named pamas or pamas-anything, as NAME=value.
_SERVICE_LINK = re.compile(r"\w+_(SERVICE_(HOST|PORT)\w*=|PORT_\d+_\w+=|PORT=(tcp|udp|sctp)://)")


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
    cut: sections.Cut = sections.Cut()
    topics: Topics = Topics()
    metrics: sections.Metrics = sections.Metrics()
    learning: sections.Learning = sections.Learning()
    retention: sections.Retention = sections.Retention()
    campaigns: sections.Campaigns = sections.Campaigns()
    review: Review = Review()
    images: sections.ImageOptions = sections.ImageOptions()
    dimensions: dict[_DimensionName, OwnDimension] = Field(default_factory=dict)
    format: Format = Format.AUTO
    date_format: Annotated[str, Field(pattern="%")] | None = None
    decimal_mark: Literal[".", ","] | None = None
    fields: FieldPaths = FieldPaths()
    labels: LabelPaths = LabelPaths()
    registry: Registry = Registry()
    auditors: Names = Field(default_factory=dict)
    groups: Names = Field(default_factory=dict)

    @property
    def hashes_images(self) -> bool:
        return self.campaigns.enabled and self.images.is_configured

    @property
    def policy(self) -> Policy:
        return Policy(self.routing, CutPolicy(self.cut.precision))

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
    _check_variables()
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
    _check_security(settings.security)
    return _shadow_of(settings) if settings.shadow else settings


def _shadow_of(live: Settings) -> Settings:
    """The same inputs. All else in Kafka and on the disk is named after `name`."""
    name = f"{live.name}-shadow"
    outputs = {
        kind: f"{name}-{kind.replace('_', '-')}"
        for kind in Topics.model_fields
        if kind not in ("posts", "labels")
    }
    for kind, topic in live.topics:
        if topic in outputs.values():
            raise PamasError(
                f'setting "topics.{kind}": {topic} is one of the shadow\'s own topics.'
            )
    return live.model_copy(update={"name": name, "topics": live.topics.model_copy(update=outputs)})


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
    known = _known_paths()
    # A key that is written outside its section, or under the wrong one.
    misplaced = [each for each in known if each.split(".")[-1] == problem["loc"][-1]]
    hint = f' Closest match: "{misplaced[0]}".' if misplaced else suggestion(path, known)
    return f'unknown setting "{path}".{hint}'


def _known_paths(section: BaseModel | None = None) -> list[str]:
    known = []
    for name, value in section or Settings():
        known.append(name)
        if isinstance(value, BaseModel):
            known += [f"{name}.{path}" for path in _known_paths(value)]
    return known


def _check_variables() -> None:
    """pydantic passes over a variable unless it begins with the name of a setting."""
    defaults = dict(Settings())
    for variable, value in sorted(os.environ.items()):
        if not (value and variable.startswith("PAMAS_")) or variable in _OTHER_VARIABLES:
            continue
        written = variable.removeprefix("PAMAS_")
        name, _, key = written.lower().partition("__")
        if name in defaults and not (key and isinstance(defaults[name], str | int | float | Path)):
            continue
        if not _SERVICE_LINK.match(f"{variable}={value}"):
            # Compared without the prefix, which would make every name look close.
            known = [path.upper().replace(".", "__") for path in _known_paths()] + ["CONFIG"]
            hint = suggestion(written.upper(), known).replace('"', '"PAMAS_', 1)
            raise PamasError(f"unknown variable {variable}.{hint}")


def _check_security(security: Security) -> None:
    protocol = security.protocol_in_use
    has_login = security.username or security.password or "mechanism" in security.model_fields_set
    if has_login and security.protocol and not security.uses_sasl:
        problem = f"protocol {protocol} has no login: use SASL_{protocol}, or remove the login"
    elif (has_login or security.uses_sasl) and not (security.username and security.password):
        problem = "a login needs both username and password"
    elif (security.key_file or security.key_password) and not security.cert_file:
        problem = "a key needs its cert_file"
    elif (security.ca_file or security.cert_file) and not security.uses_tls:
        problem = f"protocol {protocol} has no TLS: remove the protocol, or the certificates"
    else:
        return
    raise PamasError(f'setting "security": {problem}.')


def _check(settings: Settings, config: Path) -> None:
    if settings.rating_scale[0] >= settings.rating_scale[1]:
        raise PamasError('setting "rating_scale": give the lowest rating, then the highest.')
    if settings.cut.decisions_per_day and settings.cut.flags_per_hour:
        raise PamasError('setting "cut": give either decisions_per_day or flags_per_hour.')
    topics = [topic for _, topic in settings.topics if topic]
    if len(set(topics)) < len(topics):
        raise PamasError('setting "topics": each needs a topic of its own.')
    try:
        settings.review.check(settings.topology)
    except PamasError as error:
        raise PamasError(f"{config}: {error}") from None
