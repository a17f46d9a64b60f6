import asyncio
import sys
from contextlib import aclosing

import numpy as np
import pytest
from PIL import Image

from pamas import PamasError
from pamas.images import hashing
from pamas.images.hashing import Hashing, pdq_hash
from pamas.settings.sections import ImageOptions
from tests.support.chat_server import Reply
from tests.support.pictures import copies, saved, scene
from tests.support.web_server import web_server

SCENE = scene(0)


def hash_of(data):
    return pdq_hash(data, most_pixels=10**7)


def distance(one, other):
    return (int(hash_of(one), 16) ^ int(hash_of(other), 16)).bit_count()


def hashed(*rounds, **options):
    """Each round is the references of posts that come together."""

    async def run():
        async with aclosing(Hashing(ImageOptions(**options))) as hashing:
            found = [await asyncio.gather(*map(hashing.hashes_of, posts)) for posts in rounds]
            return [each for some in found for each in some], hashing.counts

    return asyncio.run(run())


def test_the_bits_are_in_pdqs_order():
    """By its definition, bit 16i + j is for the cosine of frequencies i + 1 down, j + 1 across."""
    bits = np.random.default_rng(0).permutation(256) < 128
    cosines = np.cos(np.pi / 128 * np.outer(np.arange(1, 17), 2 * np.arange(64) + 1))
    greys = cosines.T @ np.where(bits, 1, -1).reshape(16, 16) @ cosines
    picture = Image.fromarray((128 + 127 * greys / abs(greys).max()).astype(np.uint8))
    assert hash_of(saved(picture)) == f"{sum(1 << int(k) for k in np.flatnonzero(bits)):064x}"


def test_recompression_and_halving_match_and_a_crop_or_another_picture_does_not():
    others = copies(SCENE) | {
        "other": saved(scene(1)),
        "large": saved(scene(0, (2400, 1800)), "JPEG"),
    }
    matching = {name for name, data in others.items() if distance(saved(SCENE), data) <= 31}
    assert matching == {"jpeg-40", "halved", "large"}


def test_an_image_is_hashed_as_it_is_shown():
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = saved(SCENE.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)
    animated = saved(SCENE, "GIF", save_all=True, append_images=[scene(1)])
    deep = saved(Image.fromarray(np.asarray(SCENE.convert("L"), np.uint16) * 257))
    for data in (sideways, animated, deep, saved(SCENE.convert("CMYK"), "JPEG")):
        assert distance(saved(SCENE), data) <= 31
    ink = Image.new("RGBA", SCENE.size, "black")
    ink.putalpha(SCENE.convert("L").point(lambda grey: 255 - grey))
    assert distance(saved(SCENE), saved(ink)) <= 31


def test_what_cannot_be_hashed_is_counted_by_its_cause(tmp_path):
    files = {
        "good": saved(SCENE),
        "blank": saved(Image.new("RGB", (99, 99), "teal")),
        "speck": saved(scene(0, (3, 3))),
        "cut": saved(SCENE, "JPEG")[:2000],
        "vast": saved(Image.new("1", (2000, 2000))),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    posts = [["blank", "good", "cut", "vast", "fifth"], ["speck", "absent", "../good", "x" * 3000]]
    found, counts = hashed(posts, folder=tmp_path, most_pixels=10**6)
    assert found == [(hash_of(files["good"]),), ()]
    once = dict.fromkeys(("hashed", "not_an_image", "too_many_pixels", "too_many", "missing"), 1)
    assert counts == once | {"too_plain": 2, "not_allowed": 2}


def test_a_reference_is_fetched_once_while_it_is_among_the_latest(monkeypatch):
    monkeypatch.setattr(hashing, "_REMEMBERED", 2)
    data = saved(SCENE)
    with web_server(lambda _: Reply(data)) as server:
        a, b, c = ([f"{server.url}/{name}"] for name in "abc")
        found, counts = hashed([a] * 50, [b], [a], [c], [a], [b], hosts=[server.url])
        assert [each.path for each in server.requests] == ["/a", "/b", "/c", "/b"]
    assert (set(found), counts) == ({(hash_of(data),)}, {"hashed": 55})


def test_a_failure_is_not_remembered_for_long(monkeypatch):
    monkeypatch.setattr(hashing, "_FAILURE_SECONDS", -1)
    replies = [Reply(saved(SCENE)), Reply(b"", 503)]
    with web_server(lambda _: replies.pop()) as server:
        _, counts = hashed([[server.url]], [[server.url]], hosts=[server.url])
    assert counts == {"unavailable": 1, "hashed": 1}


def test_without_the_extra_the_error_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pdqhash", None)
    with pytest.raises(PamasError, match='"images" extra, and pdqhash'):
        Hashing(ImageOptions(folder=tmp_path))
