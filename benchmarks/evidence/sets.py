"""The retrieval sets, read and indexed as a user's own would be."""

import gzip
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from pamas.review.evidence.index import Index
from pamas.review.evidence.records import Document
from pamas.review.evidence_files import read_documents
from pamas.settings.review import EvidenceOptions

DEFAULTS = EvidenceOptions()


def rows_of(folder: Path, split: str = "test") -> list[dict[str, Any]]:
    with gzip.open(folder / f"{split}.jsonl.gz") as lines:
        return list(map(orjson.loads, lines))


def documents_of(folder: Path) -> list[Document]:
    return list(read_documents(folder / "documents.jsonl.gz", sys.exit))


def index_of(documents: Iterable[Document], folder: Path) -> Index:
    index = Index(folder, DEFAULTS.embedder, create=True)
    index.add(documents)
    return index
