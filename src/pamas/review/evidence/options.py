"""The `[review.evidence]` section of the settings. docs/evidence.md describes each."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from pamas.review.addresses import Key, is_plain_address


def _check_address(url: str) -> str:
    if not is_plain_address(url):
        raise ValueError("give an address like http://localhost:8888, with no password or query")
    return url


Address = Annotated[str, AfterValidator(_check_address)]
PerMinute = Annotated[int, Field(ge=1, le=100_000)]


class RemoteOptions(BaseModel):
    """Each remote source is off until it has its address, key or contact."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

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

    @field_validator("wikidata_contact")
    @classmethod
    def _check_contact(cls, contact: str | None) -> str | None:
        contact = (contact or "").strip()
        if not re.fullmatch(r"[ -~]{0,200}", contact):
            raise ValueError("give an email or web address, in printable ASCII")
        return contact or None

    @field_validator("language")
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
