"""The local index: documents, their terms and their vectors, committed together."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Lock

import msgspec
import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import FieldType, Occur, Query

from pamas.errors import PamasError, failing_as
from pamas.review.evidence import wording
from pamas.review.evidence.encoders import Embedder, Vector, load_embedder
from pamas.review.evidence.records import Candidate, Document, Horizon
from pamas.state.compiled import compiled

INDEX_FORMAT = 1

_MANIFEST = "pamas-index.json"
_TANTIVY_COMMIT = "meta.json"
_BY_WORDS, _BY_MEANING = 40, 20
# An interruption loses no more work than this.
_COMMIT_EVERY = 5000
_SCHEMA = (
    wording.schema_with_words()
    .add_text_field("id", tokenizer_name="raw", index_option="basic")
    .add_float_field("published_at", fast=True)
    .add_boolean_field("is_fact_check", indexed=True)
    .add_bytes_field("document", stored=True)
    .add_bytes_field("vector", stored=True)
    .build()
)
_DATED = Query.exists_query("published_at")
_decode = msgspec.msgpack.Decoder(Document).decode
# No component of a unit vector of hundreds comes near a half.
_SCALE = 254


class Manifest(msgspec.Struct):
    format: int
    embedder: str = ""


class Vectors:
    """Finds the nearest documents by meaning, among all of them, at one byte a dimension."""

    def __init__(self, entries: Iterable[tuple[Document, Vector]]) -> None:
        self._ids, dates, is_fact_check, rows = [], [], [], bytearray()
        for document, vector in entries:
            self._ids.append(document.id)
            dates.append(document.published_at)
            is_fact_check.append(document.rating is not None)
            rows += _in_bytes(vector).tobytes()
        self._dates = np.array(dates, float)
        self._is_fact_check = np.array(is_fact_check, bool)
        self._rows = np.frombuffer(rows, np.int8)

    def nearest(
        self, vector: Vector, most: int, horizon: Horizon | None, fact_checks: bool
    ) -> list[str]:
        allowed = self._is_fact_check | (not fact_checks)
        if horizon:
            lead = self._dates - (np.nan if horizon.posted_at is None else horizon.posted_at)
            allowed &= np.where(np.isnan(lead), horizon.admits_undated, lead <= 0)
        places = np.flatnonzero(allowed)
        if len(places) > most:
            products = _products(self._rows.reshape(-1, len(vector)), places, _in_bytes(vector))
            places = places[np.argpartition(products, -most)[-most:]]
        return [self._ids[place] for place in places.tolist()]


class Index:
    """Any number of processes may search it while one adds."""

    def __init__(self, folder: Path, embedder: str, create: bool = False) -> None:
        self._folder = folder
        self._loading = Lock()
        self._loaded: tuple[tantivy.Searcher, Vectors] | None = None
        self._commit_loaded = b""
        try:
            if create and not (folder / _MANIFEST).exists():
                _create(folder, embedder)
            _check(msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=Manifest), embedder)
            self._index = wording.open_words(_SCHEMA, str(folder))
        except FileNotFoundError:
            raise PamasError(f"{folder} holds no index: `pamas evidence add` makes one") from None
        except (OSError, ValueError, msgspec.DecodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise PamasError(f"cannot open the index in {folder}: {cause}") from None
        self.embedder: Embedder = load_embedder(embedder)

    def __len__(self) -> int:
        return self._index.searcher().num_docs

    def add(
        self, documents: Iterable[Document], on_progress: Callable[[int], None] = lambda _: None
    ) -> Counter[str]:
        """One with a known id replaces the old. Counts the `added`, `changed` and `unchanged`."""
        counts: Counter[str] = Counter()
        pending: dict[str, Document] = {}
        writer = self._writer()
        try:
            for document in documents:
                old = pending.get(document.id) or self.get(document.id)
                counts["unchanged" if old == document else "changed" if old else "added"] += 1
                if old != document:
                    # The slow step comes first, or an interruption would commit the deletion alone.
                    record, pending[document.id] = self._record(document), document
                    writer.delete_documents_by_term("id", document.id)
                    writer.add_document(record)
                if len(pending) == _COMMIT_EVERY:
                    self._commit(writer)
                    pending = {}
                on_progress(counts.total())
        finally:
            self._commit(writer)
            writer.wait_merging_threads()
        return counts

    def remove(self, ids: Iterable[str]) -> int:
        before = len(self)
        with self._writer() as writer:
            for each in ids:
                writer.delete_documents_by_term("id", each)
        self._index.reload()
        return before - len(self)

    def get(self, document_id: str) -> Document | None:
        searcher = self._index.searcher()
        hits = searcher.search(Query.term_query(_SCHEMA, "id", document_id, "basic"), 1).hits
        return _decode(searcher.doc(hits[0][1])["document"][0]) if hits else None

    def search(
        self, text: str, horizon: Horizon | None = None, fact_checks: bool = False
    ) -> list[Candidate]:
        """The best by BM25, and the nearest by meaning, each with both scores."""
        searcher, vectors = self._snapshot()
        vector, words = self.embedder.embed(text), wording.any_term(_SCHEMA, text)
        limits = _within(horizon) if horizon else []
        if fact_checks:
            limits.append((Occur.MustNot, Query.term_query(_SCHEMA, "is_fact_check", False)))
        nearest = vectors.nearest(vector, _BY_MEANING, horizon, fact_checks)
        is_nearest = Query.const_score_query(Query.term_set_query(_SCHEMA, "id", nearest), 0)
        found = {}
        for clauses, most in (
            ([(Occur.Must, words), *limits], _BY_WORDS),
            ([(Occur.Must, is_nearest), (Occur.Should, words)], _BY_MEANING),
        ):
            for bm25, address in searcher.search(Query.boolean_query(clauses), most, False).hits:
                document, own = _read(searcher.doc(address))
                found[document.id] = Candidate(document, bm25, float(own @ vector))
        return [x for x in found.values() if not horizon or horizon.admits(x.document)]

    def _snapshot(self) -> tuple[tantivy.Searcher, Vectors]:
        """As of the latest commit, by this process or another."""
        with self._loading:
            with failing_as(f"cannot read the index in {self._folder}"):
                commit = (self._folder / _TANTIVY_COMMIT).read_bytes()
            if self._loaded is None or commit != self._commit_loaded:
                self._index.reload()
                searcher = self._index.searcher()
                hits = searcher.search(Query.all_query(), searcher.num_docs + 1, False).hits
                vectors = Vectors(_read(searcher.doc(address)) for _, address in hits)
                self._loaded, self._commit_loaded = (searcher, vectors), commit
            return self._loaded

    def _record(self, document: Document) -> tantivy.Document:
        record = tantivy.Document(id=document.id, words=wording.searchable_text(document))
        if document.published_at is not None:
            record.add_float("published_at", document.published_at)
        record.add_boolean("is_fact_check", document.rating is not None)
        record.add_bytes("document", msgspec.msgpack.encode(document))
        vector = self.embedder.embed(wording.passage_of(document))
        record.add_bytes("vector", vector.astype("<f2").tobytes())
        return record

    def _writer(self) -> tantivy.IndexWriter:
        try:
            writer = self._index.writer(wording.WRITER_BYTES, 1)
        except ValueError as error:
            cause = "another process is adding to it" if "LockBusy" in str(error) else error
            raise PamasError(f"cannot write to the index in {self._folder}: {cause}") from None
        self._index.reload()
        return writer

    def _commit(self, writer: tantivy.IndexWriter) -> None:
        writer.commit()
        self._index.reload()


def _read(record: tantivy.Document) -> tuple[Document, Vector]:
    vector = np.frombuffer(record["vector"][0], "<f2").astype(np.float32)
    return _decode(record["document"][0]), vector


def _within(horizon: Horizon) -> list[tuple[Occur, Query]]:
    clauses = []
    if horizon.posted_at is not None:
        later = Query.range_query(
            _SCHEMA, "published_at", FieldType.Float, horizon.posted_at, np.inf, False
        )
        clauses.append((Occur.MustNot, later))
    if not horizon.admits_undated:
        is_dated = Query.empty_query() if horizon.posted_at is None else _DATED
        clauses.append((Occur.Must, Query.const_score_query(is_dated, 0)))
    return clauses


def _create(folder: Path, embedder: str) -> None:
    # A name that does not load must not be written into the manifest.
    load_embedder(embedder)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise ValueError("the folder holds other files")
    (folder / _MANIFEST).write_bytes(msgspec.json.encode(Manifest(INDEX_FORMAT, embedder)))


def _check(manifest: Manifest, embedder: str) -> None:
    if manifest.format > INDEX_FORMAT:
        raise ValueError(f"its format is {manifest.format}, and this release reads {INDEX_FORMAT}")
    if manifest.embedder != embedder:
        raise ValueError(f"its vectors are from {manifest.embedder}, not {embedder}")


def _in_bytes(vector: Vector) -> NDArray[np.int8]:
    return np.rint(vector * _SCALE).clip(-127, 127).astype(np.int8)


@compiled
def _products(
    rows: NDArray[np.int8], places: NDArray[np.intp], vector: NDArray[np.int8]
) -> NDArray[np.int32]:
    products = np.empty(len(places), np.int32)
    for number in range(len(places)):
        row, total = rows[places[number]], np.int32(0)
        for dimension in range(len(vector)):
            total += np.int32(row[dimension]) * np.int32(vector[dimension])
        products[number] = total
    return products
