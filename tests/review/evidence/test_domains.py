import pytest

from pamas.errors import PamasError
from pamas.review.evidence.domains import Credibility

TABLE = """domain,score
www.example.org,0.9
Example.org,0.8
blogs.example.org,LOW
guests.example.org,unknown
https://münchen.example/,high
xn--bcher-kva.example,0
archive.org,1
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (path := tmp_path / "domains.csv").write_bytes(text.encode(encoding))
        return Credibility.load(path)

    return load


@pytest.mark.parametrize(
    ("url", "score"),
    [
        ("https://WWW.EXAMPLE.org.:443/a", 0.8),
        ("news.example.org/a", 0.8),
        ("http://me.blogs.example.org", 0.1),
        ("http://guests.example.org", None),
        ("http://xn--mnchen-3ya.example", 0.9),
        ("http://BÜCHER.example", 0),
        ("https://web.archive.org/web/2020id_/https://blogs.example.org/a", 0.1),
        ("https://web.archive.org/web/20200101/http:/other.example", None),
        ("https://archive.org/details/a", 1),
        ("https://notexample.org", None),
        ("https://xn--example-.org", None),
        ("https://example.org@other.example", None),
        ("https://other.example\\@example.org", None),
        ("http://[", None),
        (None, None),
    ],
)
def test_the_most_specific_domain_counts(load, url, score):
    assert load(TABLE).of(url) == score
    assert Credibility().of(url) is None


def test_a_spreadsheet_export(load):
    table = load("Ratings;;\r\n\r\nScore;Note;Domain\r\n0,25;a;a.example\r\n;;\r\n", "utf-8-sig")
    assert table.of("https://a.example") == 0.25


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.example,1", "needs a header"),
        ("domain,score\na.example,80", ':2: the score is "80"'),
        ("domain,score\na.example,nan", ":2: the score"),
        ("domain,score\n\na.example/page,1", ":3: the domain"),
        ("domain,score\na.example,0,5", ":2: the row's cells"),
        ("domain,score\nmünchen.example,1", "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(load, text, cause):
    with pytest.raises(PamasError, match=cause):
        load(text, "latin-1")
