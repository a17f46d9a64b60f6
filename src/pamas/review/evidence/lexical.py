"""BM25 through Tantivy: how text is split into terms, and how a query is made of them."""

from collections.abc import Sequence

import tantivy
from tantivy import Filter, Occur, Query

from pamas.review.evidence.records import Document
from pamas.review.evidence.wording import searchable, searchable_text

_ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(Filter.remove_long(40))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stopword("english"))
    .filter(Filter.stemmer("english"))
    .build()
)
WRITER_BYTES = 50_000_000


def schema_with_words() -> tantivy.SchemaBuilder:
    return tantivy.SchemaBuilder().add_text_field(
        "words", tokenizer_name="words", index_option="freq"
    )


def open_words(schema: tantivy.Schema, path: str | None = None) -> tantivy.Index:
    index = tantivy.Index(schema, path)
    index.register_tokenizer("words", _ANALYZER)
    index.config_reader("manual")
    return index


def terms_of(text: str) -> list[str]:
    """
    >>> terms_of("The vaccines, the VACCINE and cafés")
    ['vaccin', 'cafe']
    """
    return list(dict.fromkeys(_ANALYZER.analyze(searchable(text))))


def any_term(schema: tantivy.Schema, text: str) -> Query:
    """Built term by term, so that nothing in the text is read as query syntax."""
    terms = [Query.term_query(schema, "words", term, "freq") for term in terms_of(text)]
    return Query.boolean_query([(Occur.Should, term) for term in terms])


def scores_among(documents: Sequence[Document], text: str) -> list[float]:
    """BM25 of documents that are in no index, against one another."""
    schema = schema_with_words().add_integer_field("place", stored=True).build()
    index, scores = open_words(schema), [0.0] * len(documents)
    with index.writer(WRITER_BYTES, 1) as writer:
        for place, document in enumerate(documents):
            writer.add_document(tantivy.Document(words=searchable_text(document), place=place))
    index.reload()
    searcher = index.searcher()
    for score, address in searcher.search(any_term(schema, text), len(documents)).hits:
        scores[searcher.doc(address)["place"][0]] = score
    return scores
