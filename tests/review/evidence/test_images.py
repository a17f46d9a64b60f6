import asyncio
import gzip
import os
import sys
from contextlib import aclosing
from io import BytesIO

import pytest
from PIL import Image as Pillow
from PIL import ImageFile
from pydantic import ValidationError

from pamas.errors import PamasError
from pamas.images.fetching import Images
from pamas.records import Post
from pamas.settings.sections import ImageOptions
from tests.support.chat_server import DROP, HANG, Reply
from tests.support.web_server import web_server


def picture(kind="PNG"):
    file = BytesIO()
    Pillow.linear_gradient("L").convert("RGB").save(file, kind)
    return file.getvalue()


PNG = picture()


def load(*references, **options):
    async def run():
        async with aclosing(Images(ImageOptions(**options))) as images:
            return await images.load(Post("p1", images=list(references))), images.skipped

    return asyncio.run(run())


def moved(to, **headers):
    return Reply(b"", 302, {"Location": to} | headers)


@pytest.fixture
def server():
    with web_server(lambda _: Reply(PNG)) as running:
        yield running


def test_by_default_nothing_is_opened_or_fetched(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.png").write_bytes(PNG)
    assert load("a.png", server.url) == ([], {})
    assert load("a.png", hosts=[server.url]) == ([], {"not_allowed": 1})
    assert load(server.url, folder=tmp_path) == ([], {"not_allowed": 1})
    assert not server.requests


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp", "gif"])
def test_the_type_comes_from_the_content(kind, tmp_path):
    (tmp_path / "a.txt").write_bytes(picture(kind))
    assert load("a.txt", folder=tmp_path) == ([(picture(kind), f"image/{kind}")], {})


@pytest.mark.parametrize(
    "data", [picture("BMP"), picture("TIFF"), b"<svg/>", b"", PNG[:200]], ids=len
)
def test_other_and_damaged_files_are_skipped(data, tmp_path):
    (tmp_path / "a.png").write_bytes(data)
    assert load("a.png", folder=tmp_path) == ([], {"not_an_image": 1})


def test_a_name_stays_inside_the_folder(tmp_path):
    folder, outside = tmp_path / "images", tmp_path / "images-2.png"
    (folder / "sub").mkdir(parents=True)
    outside.write_bytes(PNG)
    (folder / "sub/a.png").write_bytes(PNG)
    (folder / "in.png").symlink_to(folder / "sub/a.png")
    (folder / "out.png").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    (folder / "loop").symlink_to(folder / "loop")
    os.mkfifo(folder / "pipe")
    refused = ["../images-2.png", str(outside), f"file://{outside}", "out.png", "up/images-2.png"]
    names = ["sub/a.png", "in.png", *refused, "pipe", "sub", "gone", "loop", "a\0", "a" * 999]
    images, skipped = load(*names, folder=folder, per_post=16)
    assert (len(images), skipped) == (2, {"not_allowed": 7, "missing": 4})


def test_limits_are_checked_before_decoding(tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(PNG)
    decoded = []
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda self: decoded.append(self))
    assert load("a", folder=tmp_path, most_pixels=256 * 256 - 1)[1] == {"too_many_pixels": 1}
    assert load("a", folder=tmp_path, most_bytes=len(PNG) - 1)[1] == {"too_large": 1}
    assert not decoded
    limits = {"most_pixels": 256 * 256, "most_bytes": len(PNG), "per_post": 1}
    assert load("a", "a", "b", folder=tmp_path, **limits)[1] == {"too_many": 1}
    assert len(decoded) == 1


@pytest.mark.parametrize(
    ("entry", "scheme", "host", "port", "expected"),
    [
        ("IMG.example.com", "https", "img.example.com", None, True),
        ("img.example.com", "http", "img.example.com", None, False),
        ("img.example.com", "https", "img.example.com", 8443, False),
        ("img.example.com", "https", "a.img.example.com", None, False),
        ("*.example.com", "https", "a.b.example.com", None, True),
        ("*.example.com", "https", "example.com", None, False),
        ("*.example.com", "https", "a.example.com.example.org", None, False),
        ("*.example.com", "https", "example.org%2f.example.com", None, False),
        ("http://cache", "https", "cache", None, True),
        ("http://cache:8080", "http", "cache", 8080, True),
        ("http://cache:8080", "ftp", "cache", 8080, False),
    ],
)
def test_the_allow_list(entry, scheme, host, port, expected):
    assert ImageOptions(hosts=[entry]).allows(scheme, host, port) is expected


@pytest.mark.parametrize("entry", ["*", "*.com", "a.example/path", "me:secret@a.example", ""])
def test_a_bad_entry_is_refused(entry):
    with pytest.raises(ValidationError, match="is not a host") as caught:
        ImageOptions(hosts=[entry])
    assert "secret" not in str(caught.value)


def test_only_an_allowed_address_without_a_password_is_fetched(server):
    with_password = server.url.replace("//", "//me:secret@")
    assert load(with_password, f"{server.url}x", hosts=[server.url]) == ([], {"not_allowed": 2})
    assert load(server.url, hosts=[server.url.removeprefix("http://")])[1] == {"not_allowed": 1}
    assert not server.requests
    assert load(f"{server.url}/a.png", hosts=[server.url]) == ([(PNG, "image/png")], {})


def test_each_redirect_is_checked(server):
    with web_server(lambda _: moved(server.url, **{"Set-Cookie": "a=b"})) as front:
        assert load(front.url, hosts=[front.url]) == ([], {"not_allowed": 1})
        assert load(front.url, hosts=[front.url, server.url], redirects=0)[1] == {"redirects": 1}
        assert not server.requests
        assert load(front.url, hosts=[front.url, server.url])[0] == [(PNG, "image/png")]
    assert "cookie" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(PNG, 404), "missing"),
        (Reply(PNG, 500), "unavailable"),
        (DROP, "unavailable"),
        (HANG, "timeout"),
        (moved("/again"), "redirects"),
        (Reply(bytes(100_001)), "too_large"),
        (Reply(gzip.compress(bytes(10**7)), headers={"Content-Encoding": "gzip"}), "too_large"),
        (Reply(b"<html>", headers={"Content-Type": "image/png"}), "not_an_image"),
    ],
)
def test_a_failure_is_counted_by_cause(server, reply, cause):
    server.script = lambda _: reply
    limits = {"most_bytes": 100_000, "timeout_seconds": 0.05 if reply is HANG else 60}
    assert load(server.url, hosts=[server.url], **limits) == ([], {cause: 1})


def test_a_missing_folder_or_pillow_is_named(tmp_path, monkeypatch):
    with pytest.raises(PamasError, match="not a folder"):
        load(folder=tmp_path / "gone")
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert load("a.png") == ([], {})
    with pytest.raises(PamasError, match='the "images" extra'):
        load(folder=tmp_path)
