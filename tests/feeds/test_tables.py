import pytest

from pamas.errors import PamasError
from pamas.records import Account, Delete, Label, Post
from tests.feeds.support import NOON, read_file

HEADER = "id,author_id,created_at,rating,author.followers,text\n"
FIRST, SECOND = '1,a1,2026-03-01 12:00,4.5,1234,"Très ""bien"",\nmerci"\n', "2,,,,,None\n"
CLEAN = HEADER + FIRST + SECOND
POSTS = [
    Post("1", "a1", None, NOON, text='Très "bien",\nmerci', rating=4.5, author=Account(None, 1234)),
    Post("2", text="None"),
]


def delimited(mark):
    return CLEAN.replace(",", mark).replace(f"{mark}\nmerci", ",\nmerci")


SAVED_AS = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": delimited("\t"),
    "semicolons and decimal commas": "sep=;\n" + delimited(";").replace("4.5", "4,5"),
    "a title": "Posts in March,,,,,\nAuthor:,Trust team\n\n" + CLEAN,
    "headings": " ID,Author ID,Created At ,RATING,Author.Followers,Text\n" + FIRST + SECOND,
    "empty rows": HEADER + "\n" + FIRST + ",,,,,\n" + SECOND + " \n",
    "a repeated header": HEADER + FIRST + "\ufeff" + HEADER + SECOND,
    "an empty column": CLEAN.replace("text\n", "text,\n").replace("None", "None,"),
    "an id as a float": CLEAN.replace("\n1,", "\n1.0,"),
    "thousands": CLEAN.replace("1234", '"1,234"'),
    "microseconds": CLEAN.replace("2026-03-01 12:00", f"{NOON}000000"),
    "words for null": CLEAN.replace("2,,,,,", "2,NULL,N/A,NaN,\\N,"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **settings):
        (path := tmp_path / "feed.csv").write_bytes(text.encode(encoding))
        return read_file(path, **settings)

    return read


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_gives_the_same_posts_however_it_was_saved(read, form):
    assert read(SAVED_AS[form]) == (POSTS, [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,a,,,,one, two\n", 'has 7 cells and the header has 6: quote any cell that holds ","'),
        ("3 rows\n", "has 1 cell and"),
        ("Total,,,9,,\n", "a row of totals"),
        ('3,a,,,,"never closed\n', "a quote is not closed"),
        ("1.89E+18,,,,,x\n", "a spreadsheet has rounded it"),
        ("3,,01/03/2026,,,x\n", "date_format"),
    ],
)
def test_a_bad_row_is_reported_by_its_line_and_the_rest_is_read(read, row, cause):
    posts, [problem] = read(HEADER + FIRST + row + SECOND + FIRST)
    assert posts == [*POSTS, POSTS[0]]
    assert "feed.csv:4: " in problem
    assert cause in problem


def test_declared_forms_settle_ambiguous_dates_and_numbers(read):
    text = delimited(";").replace("2026-03-01", "01/03/2026").replace("4.5;1234", "4,500;1.234")
    assert read(text, date_format="%d/%m/%Y %H:%M", decimal_mark=",") == (POSTS, [])


def test_a_mapping_names_columns_as_the_header_spells_them(read):
    fields = {"id": "Ref No", "text": "What They Said"}
    assert read("Ref No,What They Said\n1,Hi\n", fields=fields) == ([Post("1", text="Hi")], [])


def test_a_tsv_file_may_leave_its_quotes_bare(read):
    assert read('id\ttext\n1\t"Best" kettle\n') == ([Post("1", text='"Best" kettle')], [])


def test_a_table_may_mix_posts_labels_and_deletions(read):
    events, _ = read("id,text,post_id,label,delete\n1,Hi,,,\n,,1,Deceptive,\n,,,,1\n")
    assert events == [Post("1", text="Hi"), Label("1", "deceptive"), Delete("1")]


def test_cells_of_several_lines_are_whole_across_the_blocks_of_a_large_file(read):
    assert read(HEADER + FIRST * 12_000) == (POSTS[:1] * 12_000, [])


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (CLEAN, "utf-16", "not UTF-8"),
        (CLEAN, "cp1252", "line 2: not UTF-8"),
        (FIRST + SECOND, "utf-8", "nor a header row"),
        ("id,text,Text\n1,a,b\n", "utf-8", 'two columns are called "text"'),
        ("id,Body\n1,a\n2,b\n", "utf-8", 'feed.csv:2: .* add text = "body"'),
    ],
)
def test_a_fault_of_the_whole_table_stops_the_reading(read, text, encoding, cause):
    with pytest.raises(PamasError, match=cause):
        read(text, encoding)


def test_two_stray_quotes_in_an_unquoted_tsv_swallow_no_rows(tmp_path):
    path = tmp_path / "feed.tsv"
    path.write_text('id\ttext\n1\t"Great phone\n2\tfine\n3\tscreen is 7"\n4\t"two\nlines"\n')
    posts, problems = read_file(path)
    assert [post.text for post in posts] == ['"Great phone', "fine", 'screen is 7"', "two\nlines"]
    assert not problems
