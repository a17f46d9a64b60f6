"""Reduces a post or a document to the words that say something, and scores those by BM25."""

import html
import re
import unicodedata
from collections.abc import Sequence

import tantivy
from tantivy import Filter, Occur, Query

from pamas.records import Post
from pamas.review.evidence.records import Document

# A claim is made in a post's opening, and the models read no further.
MOST_CHARACTERS = 2000

_LINK = re.compile(r"https?://\S+|\bwww\.\S+|pic\.twitter\.com/\w+")
# The line that closes an embedded tweet.
_BYLINE = re.compile(r"—([^—\n]{1,60})\(@\w+\) \w+ \d{1,2}, \d{4}\s*$")
_TAG = re.compile(r"[#@](\w+)")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])|_")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff\ud800-\udfff]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{2,}")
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


def plain(text: str) -> str:
    """
    >>> plain("#FakeMoonLanding &amp; more https://t.co/x — Daily Wow (@wow) May 9, 2019")
    'Fake Moon Landing & more — Daily Wow'
    """
    text = unicodedata.normalize("NFKC", html.unescape(text[: 2 * MOST_CHARACTERS]))
    text = _BYLINE.sub(r"—\1", _LINK.sub(" ", _INVISIBLE.sub("", text)))
    text = _TAG.sub(lambda tag: " " + _JOINT.sub(" ", tag[1]), text)
    return " ".join(text.split())[:MOST_CHARACTERS]


def said_in(post: Post) -> str:
    return plain(_joined(post.title, post.text))


def passage_of(document: Document) -> str:
    return plain(_joined(document.title, document.text))


def searchable_text(document: Document) -> str:
    return searchable(unicodedata.normalize("NFKC", _joined(document.title, document.text)))


def searchable(text: str) -> str:
    """Scripts that have no spaces are searched by pairs of characters.

    >>> searchable("5G 致癌了").split()
    ['5G', '致癌', '癌了']
    """
    return _UNSPACED.sub(
        lambda run: f" {' '.join(a + b for a, b in zip(run[0], run[0][1:], strict=False))} ", text
    )


def _joined(title: str | None, text: str | None) -> str:
    return "\n".join(dict.fromkeys(filter(None, (title, text))))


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
