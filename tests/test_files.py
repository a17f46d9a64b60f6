import gzip
import io
import json
import os
import tracemalloc
from codecs import BOM_UTF8
from pathlib import Path

import pytest

from pamas.errors import PamasError
from pamas.feeds.files import read_records
from pamas.feeds.parsing import MAX_RECORD_BYTES, parse_event
from pamas.records import Post

ROWS = [{"id": f"p{n}", "text": "Très\u2028bien"} for n in range(3)]
POSTS = [Post(**row) for row in ROWS]
LINES = [json.dumps(row, ensure_ascii=False).encode() for row in ROWS]
CLEAN = b"\n".join(LINES) + b"\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(data, name="feed.jsonl"):
    Path(name).write_bytes(data)
    return Path(name)


def read(*paths):
    problems = []
    blocks = read_records(paths, parse_event, problems.append)
    return [event for block in blocks for event in block], problems


def places(problems):
    return [problem.split(": ")[0] for problem in problems]


SAVED_AS = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace(b"\n", b"\r\n"),
    "no final newline": CLEAN.rstrip(),
    "blank lines": b"\n" + CLEAN.replace(b"\n", b"\n \t\r\n\n"),
    "BOM": BOM_UTF8 + CLEAN,
    "BOM and a blank line": BOM_UTF8 + b"\r\n" + CLEAN,
    "joined files with BOMs": b"".join(BOM_UTF8 + line + b"\n" for line in LINES),
    "CR": CLEAN.replace(b"\n", b"\r"),
    "gzipped under another name": gzip.compress(CLEAN),
    "array": json.dumps(ROWS).encode(),
    "indented array": BOM_UTF8 + json.dumps(ROWS, indent=2).encode(),
    "array of lines": b"[\r\n%b\r\n]" % b",\r\n".join(LINES),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "objects over two lines": CLEAN.replace(b", ", b",\n "),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_gives_the_same_posts_however_it_was_saved(form):
    assert read(saved(SAVED_AS[form])) == (POSTS, [])


@pytest.mark.parametrize("name", ["feed.jsonl.gz", "FEED.GZ"])
def test_a_gzipped_file_is_read(name):
    assert read(saved(gzip.compress(CLEAN), name)) == (POSTS, [])


def test_an_empty_file_has_no_records():
    assert read(saved(b"")) == ([], [])


def test_bad_lines_are_reported_by_file_and_line_and_the_rest_is_read():
    first = saved(b"// export\n\n%b\r\n{}\r\n%b" % (LINES[0], LINES[1]), "a.jsonl")
    posts, problems = read(first, saved(LINES[2] + b'\n{"id": "cut', "b.jsonl"))
    assert posts == POSTS
    assert places(problems) == ["a.jsonl:1", "a.jsonl:4", "b.jsonl:2"]
    assert "missing required field `id`" in problems[1]


def test_lines_are_whole_and_numbered_across_the_blocks_of_a_large_file():
    posts, problems = read(saved(CLEAN * 10_000 + b"oops"))
    assert (posts, places(problems)) == (POSTS * 10_000, ["feed.jsonl:30001"])


def test_a_long_run_of_bad_lines_does_not_stop_a_file_that_began_as_json_lines():
    posts, problems = read(saved(b"{}\n" + b"oops\n" * 500 + CLEAN))
    assert (posts, len(problems)) == (POSTS, 501)


def test_a_file_of_one_bad_line_reports_that_line():
    assert places(read(saved(b"oops\n"))[1]) == ["feed.jsonl:1"]


def test_an_oversize_line_is_refused_without_being_held_in_memory():
    path = saved(LINES[0] + b" " * (30 * MAX_RECORD_BYTES) + b"\n" + CLEAN + b"oops")
    tracemalloc.start()
    try:
        posts, problems = read(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (posts, places(problems)) == (POSTS, ["feed.jsonl:1", "feed.jsonl:5"])
    assert "longer than the limit" in problems[0]
    assert peak < 10 * MAX_RECORD_BYTES


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(CLEAN + b"oops")))
    )
    posts, problems = read(Path("-"))
    assert (posts, places(problems)) == (POSTS, ["stdin:4"])


@pytest.mark.parametrize(
    ("start", "rest"),
    [
        (b'{"id": "p1"}\n{"id": ', b'"p2"}\n'),
        (b'[{"id": "p1"}, {"id": ', b'"p2"}'),
        (b'id,note\np1,x\np2,"two\n', b'lines"\n'),
    ],
    ids=["lines", "array", "CSV"],
)
def test_a_record_from_a_pipe_is_handed_on_while_the_pipe_is_still_open(monkeypatch, start, rest):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as feed:
        monkeypatch.setattr("sys.stdin", stdin)
        blocks = read_records([Path("-")], parse_event, pytest.fail)
        feed.write(start)
        assert next(blocks) == [Post("p1")]
        feed.write(rest)
        assert next(blocks) == [Post("p2")]


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_larger_than_any_record_is_read_in_blocks(indent):
    path = saved(json.dumps(ROWS * 15_000, indent=indent, ensure_ascii=False).encode())
    blocks = list(read_records([path], parse_event, pytest.fail))
    assert [post for block in blocks for post in block] == POSTS * 15_000
    assert max(map(len, blocks)) < 10_000


def test_a_bad_element_of_an_array_is_reported_by_its_line():
    posts, problems = read(saved(json.dumps([ROWS[0], {}, ROWS[1]], indent=1).encode()))
    assert (posts, places(problems)) == (POSTS[:2], ["feed.jsonl:6"])


UNREADABLE = {
    "UTF-16": (CLEAN.decode().encode("utf-16"), "line 1: not UTF-8 text .*save it as UTF-8"),
    "prose": (b"Dear all,\nsee below\n", "neither JSON objects nor a header row"),
    "unclosed array": (json.dumps(ROWS).encode()[:-1], "may be cut short"),
    "array cut short": (json.dumps(ROWS).encode()[:-5], "line 1: not JSON: Unterminated"),
    "broken array": (b'[\n{"id": 1},\n{"id" 2},\n{"id": 3}]', "line 3: not JSON"),
    "one huge object": (json.dumps({"posts": ROWS * 20_000}, indent=1).encode(), "jq -c"),
}


@pytest.mark.parametrize("form", UNREADABLE)
def test_a_file_that_cannot_be_read_gets_one_message_that_names_the_cause(form):
    data, cause = UNREADABLE[form]
    with pytest.raises(PamasError, match=rf"^cannot read feed\.jsonl: .*{cause}"):
        list(read_records([saved(data)], parse_event, pytest.fail))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN, "Not a gzipped file"),
        (gzip.compress(CLEAN)[:-12], "ended before the end-of-stream"),
        (gzip.compress(CLEAN)[:10] + b"\xff" * 20, "decompressing"),
    ],
    ids=["plain", "cut short", "corrupt"],
)
def test_a_broken_gzip_file_is_an_error_that_names_it(data, cause):
    with pytest.raises(PamasError, match=rf"cannot read feed\.gz: .*{cause}"):
        read(saved(data, "feed.gz"))


def test_a_missing_file_is_an_error_that_names_it():
    with pytest.raises(PamasError, match=r"cannot read absent\.jsonl: No such file"):
        read(Path("absent.jsonl"))
