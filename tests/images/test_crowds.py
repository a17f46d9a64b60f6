"""Hashes through the real engine."""

from random import Random

import numpy as np
import pdqhash
import pytest

from pamas import Edit, Erase, ImageHasher, Post, Replay, Settings
from pamas.agents.versions.archive import LatestOnly
from pamas.engine.campaigns.images import REQUEST_SECONDS, answer_to, is_too_late
from pamas.engine.intake import admit
from pamas.engine.messages import ListCampaigns, Outbox, Stage
from pamas.engine.retention import Sweeper
from pamas.engine.step import Engine
from pamas.state.store import Store, Transaction
from tests.support.campaigns import CLAIM
from tests.support.pictures import copies, crowds_of, saved, scene

HASH = Random(0).randbytes(32).hex()


def posts(name, count=6, **fields):
    return [Post(f"{name}{n}", f"by-{name}{n}", **fields) for n in range(count)]


def test_copies_of_a_picture_are_one_crowd_and_blanks_and_other_pictures_are_none(tmp_path):
    files = copies(scene(0)) | {f"other{n}": saved(scene(n + 1), "JPEG") for n in range(6)}
    files |= {"same": saved(scene(0)), "blank": saved(scene(0).point(lambda _: 255))}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    counts = {"same": 4, "blank": 6}
    feed = [x for name in files for x in posts(name, counts.get(name, 1), images=(name,))]
    feed[0] = Edit(feed[0], edited_at=1.0)
    settings = Settings(images={"folder": tmp_path})
    with ImageHasher(settings) as hasher, Replay(settings) as engine:
        list(engine.run(hasher.add_hashes(feed)))
        assert crowds_of(engine) == [["halved0", "jpeg-400", "same0", "same1", "same2", "same3"]]
    assert hasher.counts == {"hashed": 13, "too_plain": 6}


def test_the_hashes_that_pdq_gives_to_blanks_group_nothing():
    blanks = [np.full((90, 120, 3), grey, np.uint8) for grey in range(0, 256, 15)]
    hashes = [np.packbits(pdqhash.compute(each)[0]).tobytes().hex() for each in blanks]
    feed = [x for n, h in enumerate([*hashes, "f" * 64]) for x in posts(f"{n}-", image_hashes=(h,))]
    with Replay() as engine:
        list(engine.run(feed))
        assert crowds_of(engine) == []


def test_a_post_that_shows_a_picture_twice_counts_once():
    near = f"{int(HASH, 16) ^ 0xFF:064X}"
    with Replay() as engine:
        list(engine.run(posts("p", image_hashes=("0" * 64, HASH, near, HASH))))
        assert [each["posts"] for each in engine.campaigns(with_crowds=True)] == [6]


@pytest.mark.parametrize(
    ("hashes", "changes"),
    [((HASH,), {}), (None, {"images": {}}), (None, {"campaigns": {"enabled": False}})],
    ids=["the record's win", "by default", "without campaigns"],
)
def test_nothing_is_opened_or_asked_for(hashes, changes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_bytes(saved(scene(0)))
    settings = Settings(**{"images": {"folder": tmp_path}} | changes)
    feed = posts("p", images=("a",), image_hashes=hashes)
    with ImageHasher(settings) as hasher:
        assert (hasher.add_hashes(feed), hasher.counts) == (feed, {})
    with Stages(settings, tmp_path) as stages:
        assert stages.feed(feed).image_requests == []


class Stages:
    """One partition, driven as a worker drives it."""

    def __init__(self, settings, folder):
        self.store = Store.open(folder / "state")
        self.engine = Engine(
            settings, {0: self.store}, 1, LatestOnly(settings.topology), False, True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.store.close()

    def feed(self, events=(), for_campaigns=(), at=1.0):
        out = (step := self.engine.begin()).out
        for event in events:
            admit(event, at, at, at, out)
        out.hops[Stage.CAMPAIGN] += [("", each) for each in for_campaigns]
        while any(out.hops.values()):
            self.engine.run(step)
        self.store.write(step.state[0].changes)
        return out

    def answers_to(self, events):
        return [answer_to(each, [HASH]) for each in self.feed(events).image_requests]

    def sizes(self):
        reply = self.feed(for_campaigns=[ListCampaigns(1.0, "", None, True)]).replies[""]
        return sorted((each["ties"][0], each["posts"]) for each in reply["campaigns"])


@pytest.fixture
def stages(tmp_path):
    with Stages(Settings(images={"folder": tmp_path}), tmp_path) as stages:
        yield stages


def test_a_request_holds_four_references_at_most(stages):
    [request] = stages.feed(posts("p", 1, images=("x" * 3000, *"aabcde"))).image_requests
    assert request.image_references == tuple("abcd")


def test_an_answer_counts_once_however_often_it_comes_and_only_for_its_image(stages):
    answers = stages.answers_to(posts("p", text=CLAIM, urls=("https://a.example",), images=("a",)))
    stages.feed(for_campaigns=answers[:4] * 2)
    stages.feed(for_campaigns=answers * 2)
    assert stages.sizes() == [("image", 6), ("link", 6), ("text", 6)]


def test_a_debunk_is_kept_apart_whether_its_hash_is_fetched_or_in_the_record(stages):
    denial = f"This is fake, a hoax and not true: {CLAIM}"
    stages.feed(posts("given", 3, text=denial, image_hashes=(HASH,)))
    feed = posts("denial", 3, text=denial, images=("a",)) + posts("p", 5, images=("a",))
    stages.feed(for_campaigns=stages.answers_to(feed))
    assert stages.sizes() == [("image", 5), ("image", 6), ("text", 6)]


def test_the_latest_answer_that_is_taken_does_not_bring_an_erased_author_back(stages):
    answers = stages.answers_to(posts("p", images=("a",)))
    stages.feed([Erase("by-p0")], at=2.0)
    last = 1.0 + REQUEST_SECONDS
    transaction = Transaction(stages.store)
    assert Sweeper(Settings().retention).sweep(transaction, last, 10_000, Outbox())
    stages.store.write(transaction.changes)
    assert [is_too_late(answers[0], now) for now in (last, last + 1)] == [False, True]
    stages.feed(for_campaigns=answers)
    assert stages.sizes() == [("image", 5)]
