"""The `[review]` section. docs/review-methods.md and docs/evidence.md describe each setting."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import pydantic
from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, SecretStr, ValidationError

from pamas.agents.topology import Names, Topology
from pamas.errors import PamasError, suggestion
from pamas.settings.sections import Section

# Anything shorter is a placeholder such as "x", and masking it would mangle replies.
SHORTEST_SECRET = 12
MethodName = Literal["hierarchy", "debate", "evidence", "student"]
_InDebate = Literal["leader", "annotator_1", "annotator_2", "annotator_3"]
_Questioner = Literal["supervisor", "journalist", "legal_analyst", "scientific_expert"]
_OnPanel = Literal[_Questioner, "answerer", "persuasion", "vision"]
Role = Literal[_InDebate, "decision_maker", "auditors", _OnPanel]
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
# Those that only the hierarchy of language models has.
MODEL_AUDITORS: Names = {
    "model_logic": ("logical_consistency", "plausibility"),
    "model_rhetoric": ("manipulation", "sourcing"),
}


def is_plain_address(url: str) -> bool:
    """An http or https address with no password, query or fragment.

    >>> is_plain_address("http://localhost:8080/v1"), is_plain_address("http://me:pw@localhost")
    (True, False)
    """
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(is_web and re.fullmatch(r"[!-~]+", url) and not re.search("[@?#]", url))


def _check_key(key: SecretStr | None) -> SecretStr | None:
    secret = key.get_secret_value().strip() if key else ""
    if not re.fullmatch(r"[!-~]*", secret):
        raise ValueError("a key is printable ASCII without spaces")
    return SecretStr(secret) if secret else None


Key = Annotated[SecretStr | None, AfterValidator(_check_key)]


def _check_address(url: str) -> str:
    if not is_plain_address(url):
        raise ValueError("give an address like http://localhost:8888, with no password or query")
    return url


Address = Annotated[str, AfterValidator(_check_address)]
PerMinute = Annotated[int, Field(ge=1, le=100_000)]


class RemoteOptions(Section):
    """Each remote source is off until it has its address, key or contact."""

    searxng_url: Address | None = None
    searxng_per_minute: PerMinute = 30
    fact_check_key: Key = None
    fact_check_url: Address = "https://factchecktools.googleapis.com/v1alpha1/claims:search"
    fact_check_per_minute: PerMinute = 60
    # Wikimedia asks every client for an email or web address at which to reach its operator.
    wikidata_contact: str | None = None
    wikidata_url: Address = "https://www.wikidata.org/w/api.php"
    wikidata_per_minute: PerMinute = 150
    vision_key: Key = None
    vision_url: Address = "https://vision.googleapis.com/v1/images:annotate"
    vision_per_minute: PerMinute = 60
    language: str = "en"
    remote_results: Annotated[int, Field(ge=1, le=100)] = 10
    cache_hours: Annotated[float, Field(ge=0, le=720)] = 6
    cache_entries: Annotated[int, Field(ge=0)] = 1000
    # For one source's whole answer, with all its pages and waits.
    timeout_seconds: Annotated[float, Field(gt=0, le=600)] = 20
    longest_wait_seconds: Annotated[float, Field(ge=0, le=600)] = 5

    @pydantic.field_validator("wikidata_contact")
    @classmethod
    def _check_contact(cls, contact: str | None) -> str | None:
        contact = (contact or "").strip()
        if not re.fullmatch(r"[ -~]{0,200}", contact):
            raise ValueError("give an email or web address, in printable ASCII")
        return contact or None

    @pydantic.field_validator("language")
    @classmethod
    def _check_language(cls, language: str) -> str:
        if not re.fullmatch(r"[a-z]{2,3}(-[A-Za-z]{2,4})?", language):
            raise ValueError('give a code such as "en" or "pt-BR"')
        return language

    @property
    def has_remote_source(self) -> bool:
        return any((self.searxng_url, self.fact_check_key, self.wikidata_contact, self.vision_key))


class EvidenceOptions(RemoteOptions):
    index_dir: Path = Path(".pamas/evidence-index")
    domains_file: Path | None = None
    # Which posts are compared with the index's fact-checks.
    check: Literal["all", "uncertain"] = "all"
    embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    entailer: str = "cross-encoder/nli-MiniLM2-L6-H768"
    documents: Annotated[int, Field(ge=1, le=20)] = 5
    rounds: Annotated[int, Field(ge=1, le=10)] = 3
    # Below this confidence, the supervisor's verdict counts as uncertain.
    sure: Annotated[float, Field(ge=0.5, le=1)] = 0.7
    # A student of the paper's form, which gives the final decision.
    student_dir: Path | None = None

    @property
    def names_a_source(self) -> bool:
        return "index_dir" in self.model_fields_set or self.has_remote_source

    def without_remote_sources(self) -> Self:
        switches = "searxng_url", "fact_check_key", "wikidata_contact", "vision_key"
        return self.model_copy(update=dict.fromkeys(switches))


class Endpoint(Section):
    """A server that offers OpenAI's chat completions, and a model on it."""

    url: str | None = None
    model: str | None = None
    key: Key = None

    @pydantic.field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if not is_plain_address(url):
            raise ValueError("give an address like http://localhost:8080/v1, with no password")
        base = url.rstrip("/").removesuffix("/chat/completions")
        return base if urlsplit(url).path.strip("/") else f"{base}/v1"

    def over(self, default: "Endpoint") -> "Endpoint":
        """Fill the gaps from `default`, whose key never goes to another address."""
        is_same_server = self.url in (None, default.url)
        return Endpoint(
            url=self.url or default.url,
            model=self.model or default.model,
            key=self.key or (default.key if is_same_server else None),
        )


class MethodOptions(Endpoint):
    """Its own `url`, `model` and `key` serve every agent that has none."""

    method: MethodName = "hierarchy"
    agents: dict[Role, Endpoint] = Field(default_factory=dict)
    auditors: dict[str, Endpoint] = Field(default_factory=dict)
    timeout_seconds: _Positive = 60
    deadline_seconds: _Positive = 600
    attempts: Annotated[int, Field(ge=1, le=10)] = 3
    retry_seconds: Annotated[float, Field(ge=0, le=600)] = 1
    longest_wait_seconds: _Positive = 60
    reply_tokens: Annotated[int, Field(ge=16)] = 1024
    post_characters: Annotated[int, Field(ge=100)] = 3000
    temperature: Annotated[float, Field(ge=0, le=2)] = 0
    trust_environment: bool = False
    rounds: Annotated[int, Field(ge=0, le=20)] = 20
    notes: Annotated[int, Field(ge=2, le=200)] = 12
    whole_tree_share: Annotated[float, Field(ge=0, le=1)] = 0.05
    screen: Literal["off", "learned", "debate"] = "off"
    screen_file: Path | None = None
    evidence: EvidenceOptions = EvidenceOptions()
    student_dir: Path | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _choose_method(cls, given: Any) -> Any:
        """Naming a source of evidence, or a student, says which method is wanted."""
        if isinstance(given, dict) and "method" not in given:
            with suppress(ValidationError):  # reported by the field itself
                if EvidenceOptions.model_validate(given.get("evidence", {})).names_a_source:
                    return given | {"method": "evidence"}
            if given.get("student_dir"):
                return given | {"method": "student"}
        return given

    @property
    def is_configured(self) -> bool:
        return self.method in ("evidence", "student") or self.has_endpoint

    @property
    def checks_every_post(self) -> bool:
        return self.method == "evidence" and self.evidence.check == "all"

    @property
    def has_endpoint(self) -> bool:
        return any(each.url for each in (self, *self.agents.values(), *self.auditors.values()))

    def endpoint(self, role: Role) -> Endpoint:
        return self.agents.get(role, Endpoint()).over(self)

    def auditor_endpoint(self, name: str) -> Endpoint:
        return self.auditors.get(name, Endpoint()).over(self.endpoint("auditors"))


class Review(MethodOptions):
    """With the service's own settings."""

    # How far from the cut, in log-odds, a post counts as uncertain.
    margin: _Positive = 1
    budget_tokens: NonNegativeInt = 1_000_000
    budget_requests: NonNegativeInt = 1000
    budget_hours: _Positive = 1
    queue_posts: PositiveInt = 10_000
    queue_hours: _Positive = 6
    cache_hours: _Positive = 24
    concurrency: Annotated[int, Field(ge=1, le=64)] = 4

    def check(self, topology: Topology) -> None:
        known = [*topology.auditors, *MODEL_AUDITORS]
        for name in self.auditors:
            if name not in known:
                raise PamasError(
                    f'setting "review.auditors" names unknown auditor "{name}".'
                    + suggestion(name, known)
                )
