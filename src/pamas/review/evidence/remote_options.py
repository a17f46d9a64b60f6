"""The settings of the remote sources. Each is off until it has its address, key or contact."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from pamas.review.addresses import Key, is_plain_address


def _check_address(url: str) -> str:
    if not is_plain_address(url):
        raise ValueError("give an address like http://localhost:8888, with no password or query")
    return url


Address = Annotated[str, AfterValidator(_check_address)]
PerMinute = Annotated[int, Field(ge=1, le=100_000)]


class RemoteOptions(BaseModel):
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
