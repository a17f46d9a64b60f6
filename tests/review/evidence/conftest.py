import pytest

from pamas.review.evidence.index import Index
from tests.review.evidence.checks import DOCUMENTS, EMBEDDER


@pytest.fixture
def folder(tmp_path):
    """An index of a few fact-checks, with the real models."""
    Index(tmp_path / "index", EMBEDDER, create=True).add(DOCUMENTS)
    return tmp_path / "index"
