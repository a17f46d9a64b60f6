from random import Random

import orjson
import pytest

from pamas import Replay
from tests.support.chat_server import Reply, chat_server
from tests.support.feeds import write_lines
from tests.support.pictures import crowds_of, saved, scene
from tests.support.reviews import review_section
from tests.support.web_server import web_server

ONE, OTHER = (Random(seed).randbytes(32).hex() for seed in range(2))
PICTURE = saved(scene(0), "JPEG")


def posts(images, numbers=range(6)):
    return [
        {
            "id": f"p{n}",
            "author_id": f"a{n}",
            "images": images,
            "label": ("deceptive", "truthful")[n % 2],
        }
        for n in numbers
    ]


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (f'{{"id": "p", "image_hashes": ["{ONE}", "{OTHER}"]}}', ""),
        (f"id,Image Hashes\np,{ONE} {OTHER}\nq,N/A\nr,", ""),
        (f"id;image_hashes\np;{ONE},{OTHER}", ""),
        (f"id,image_hashes\np,\"['{ONE}', '{OTHER}']\"", ""),
        (
            f'{{"id": "p", "media": [{{"pdq": "{ONE}"}}, {{"pdq": null}}, {{"pdq": "{OTHER}"}}]}}',
            '[fields]\nimage_hashes = "media.*.pdq"',
        ),
    ],
)
def test_a_record_may_bring_its_hashes(content, settings, pamas, tmp_path):
    (tmp_path / "feed").write_text(content + "\n")
    (tmp_path / "pamas.toml").write_text(settings)
    [seen] = pamas("preview", "feed", "--json").records
    values = {each["field"]: each["value"] for each in seen["records"][0]["fields"]}
    assert (values["image_hashes"], seen["refused"]) == ([ONE, OTHER], 0)


@pytest.mark.parametrize("bad", [[ONE[:16]], [f"{ONE[1:]}g"], [7], {"pdq": ONE}, "photo.jpg"])
def test_a_bad_hash_is_named_with_its_line(bad, pamas, tmp_path):
    write_lines(tmp_path / "feed", [{"id": "p"}, {"id": "q", "image_hashes": bad}])
    status, out, err = pamas("score", "feed")
    assert (status, orjson.loads(out)["post_id"]) == (1, "p")
    assert "feed:2: image_hashes has " in err
    assert "expected a PDQ hash, of 64 hexadecimal digits" in err


@pytest.mark.parametrize("command", ["score", "review", "train", "evaluate"])
def test_each_command_hashes_and_says_what_it_skipped(command, pamas, tmp_path):
    (tmp_path / "a.jpg").write_bytes(PICTURE)
    (tmp_path / "b.jpg").write_bytes(PICTURE[:500])
    write_lines(tmp_path / "first", posts(["a.jpg", "b.jpg"], range(4)))
    write_lines(tmp_path / "second", posts(["a.jpg", "c.jpg"], range(4, 6)))
    state = [] if command == "evaluate" else ["--state", "state"]
    with chat_server() as server:
        section = review_section(server.url) if command == "review" else ""
        (tmp_path / "pamas.toml").write_text(f'images.folder = "."\n{section}')
        status, _, err = pamas(command, "first", "second", *state)
    assert status == 0
    assert "Images hashed: 6; skipped: 6 (not an image 4; missing 2)." in err
    if state:
        with Replay(state=tmp_path / "state") as engine:
            assert crowds_of(engine) == [[f"p{n}" for n in range(6)]]


def test_a_run_resumes_whatever_its_images_are_by_now(pamas, tmp_path):
    with web_server(lambda _: Reply(PICTURE)) as server:
        (tmp_path / "pamas.toml").write_text(f'images.hosts = ["{server.url}"]')
        rows = posts([f"{server.url}/a"])
        write_lines(tmp_path / "feed", rows)
        assert "Images hashed: 6; skipped: 0." in pamas("score", "feed", "--state", "state").err
        server.script = lambda _: Reply(b"", 404)
        write_lines(tmp_path / "feed", rows + posts([f"{server.url}/b"], [6]))
        again = pamas("score", "feed", "--state", "state")
        assert [each.path for each in server.requests] == ["/a", "/b"]
    assert [each["post_id"] for each in again.records] == ["p6"]
    assert "began with them: 6." in again.err
