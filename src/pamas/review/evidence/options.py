"""The `[review.evidence]` section of the settings. docs/evidence.md describes each."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from pamas.review.evidence.remote_options import RemoteOptions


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
