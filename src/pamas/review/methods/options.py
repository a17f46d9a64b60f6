"""What an operator can choose about the review methods. docs/review-methods.md describes each."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from pamas.review.addresses import Key, is_plain_address
from pamas.review.evidence.options import EvidenceOptions
from pamas.review.methods.records import MethodName

Role = Literal[
    "leader",
    "annotator_1",
    "annotator_2",
    "annotator_3",
    "decision_maker",
    "auditors",
    "supervisor",
    "journalist",
    "legal_analyst",
    "scientific_expert",
    "answerer",
    "persuasion",
    "vision",
]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Endpoint(BaseModel):
    """A server that offers OpenAI's chat completions, and a model on it."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    url: str | None = None
    model: str | None = None
    key: Key = None

    @field_validator("url")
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
    agents: dict[Role, Endpoint] = {}
    auditors: dict[str, Endpoint] = {}
    timeout_seconds: Seconds = 60
    deadline_seconds: Seconds = 600
    attempts: Annotated[int, Field(ge=1, le=10)] = 3
    retry_seconds: Annotated[float, Field(ge=0, le=600)] = 1
    longest_wait_seconds: Seconds = 60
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

    @model_validator(mode="before")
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
