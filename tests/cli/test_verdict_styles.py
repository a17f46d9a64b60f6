import csv
import io
import json

import pytest
import typer

from pamas.cli.verdict_styles import Style, printer
from pamas.records import Post
from tests.support.feeds import replay

URI, DID = "at://did:plc:a/app.bsky.feed.post/1", "did:web:labels.example.org"


@pytest.fixture(scope="module")
def verdict():
    return replay([Post(URI)])[0] | {"action": "flag"}


def test_a_flag_is_a_label_a_retraction_its_negation_and_a_pass_nothing(verdict, capsys):
    show = printer(Style.ATPROTO, DID)
    for second, action in enumerate(["flag", "pass", "retract"]):
        show(verdict | {"action": action}, second)
    show(verdict | {"post_id": "p1"}, 3)
    out, err = capsys.readouterr()
    label = {"ver": 1, "src": DID, "uri": URI, "val": "deceptive"}
    assert list(map(json.loads, out.splitlines())) == [
        label | {"neg": False, "cts": "1970-01-01T00:00:00.000Z"},
        label | {"neg": True, "cts": "1970-01-01T00:00:02.000Z"},
    ]
    assert "id is a URI" in err


@pytest.mark.parametrize(
    ("style", "src"), [(Style.ATPROTO, None), (Style.ATPROTO, "me"), (Style.CSV, DID)]
)
def test_labels_and_only_labels_need_a_did(style, src):
    with pytest.raises(typer.BadParameter):
        printer(style, src)


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "\r=1", "＝1", 'a",=1', "a;=1", "a\n=1"]
)
def test_no_text_from_the_feed_becomes_a_formula(verdict, capsys, text, delimiter):
    printer(Style.CSV, None)(verdict | {"post_id": text, "author_id": text, "explanation": text}, 0)
    _, row = csv.reader(io.StringIO(capsys.readouterr().out), delimiter=delimiter)
    assert not [cell for cell in row if cell.strip().startswith(tuple("=+-@＝"))]


def test_ordinary_text_is_kept_as_it_is_in_csv(verdict, capsys):
    printer(Style.CSV, None)(verdict | {"explanation": 'Says "好", 2-3 times'}, 0)
    [row] = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert (row["post_id"], row["author_id"], row["explanation"]) == (
        URI,
        "",
        'Says "好", 2-3 times',
    )


@pytest.mark.parametrize("style", Style)
def test_no_style_lets_control_codes_through(verdict, capsys, style):
    hostile = "at://x\x1b[2J\x9b2J\x7f\u202eend"
    show = printer(style, DID if style is Style.ATPROTO else None)
    show(verdict | {"post_id": hostile, "explanation": hostile}, 0)
    out = capsys.readouterr().out
    assert "end" in out
    assert out.replace("\n", "").isprintable()
