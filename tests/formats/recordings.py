"""Finds what each release stored, and puts it back where this release will look for it."""

import lzma
from functools import cache
from pathlib import Path

import msgspec
import orjson
import pytest
from typer.testing import CliRunner

import pamas
from pamas import Replay, load_settings
from tests.formats.internals import Explain, Store, app, open_method, review_events
from tests.support.reviews import review_section

HERE = Path(__file__).parent
RELEASES = HERE / "releases"

_Event = pamas.Post | pamas.Label | pamas.CampaignLabel | pamas.Edit | pamas.Delete | pamas.Erase


def releases_with(kind):
    return sorted(path.parent.name for path in RELEASES.glob(f"*/{kind}.xz"))


@cache
def recording(release, kind):
    return msgspec.msgpack.decode(lzma.decompress((RELEASES / release / f"{kind}.xz").read_bytes()))


def events_from(plain):
    return msgspec.convert(plain, list[_Event])


def write_state(folder, entries):
    store = Store.open(folder)
    store.write(entries)
    store.close()


def read_state(folder):
    store = Store.open(folder)
    entries = dict(store.scan(b""))
    store.close()
    return entries


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def command(*arguments):
    """The JSON lines that `pamas` prints."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [orjson.loads(line) for line in result.stdout.splitlines()]


def assert_kept(recorded, now, tolerance=1e-4, where=""):
    """A later release may add keys, and change nothing else."""
    if isinstance(recorded, dict):
        assert isinstance(now, dict), where
        assert not recorded.keys() - now.keys(), where
        for key, value in recorded.items():
            assert_kept(value, now[key], tolerance, f"{where}/{key}")
    elif isinstance(recorded, list):
        assert len(now) == len(recorded), where
        for place, pair in enumerate(zip(recorded, now, strict=True)):
            assert_kept(*pair, tolerance, f"{where}/{place}")
    elif isinstance(recorded, float):
        assert now == pytest.approx(recorded, abs=tolerance), where
    else:
        assert now == recorded, where


def only(names, record):
    return {name: record[name] for name in names}


def explain(engine, post_id):
    return orjson.loads(orjson.dumps(engine.ask([Explain(0, "token", post_id)])))


class Site:
    """A file of settings and a state folder, as an operator has them."""

    def __init__(self, folder, config, entries=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.config, self.state = folder, folder / "pamas.toml", folder / "state"
        self.config.write_text(config)
        if entries:
            write_state(self.state, entries)

    def configure(self, lines):
        self.config.write_text(self.config.read_text() + lines)
        return self

    def freeze(self):
        return self.configure("learning.frozen = true\n")

    def review_at(self, url):
        return self.configure(review_section(url))

    def engine(self):
        return Replay(load_settings(self.config), self.state)

    def pamas(self, *arguments):
        return command(*arguments, "--state", self.state, "--config", self.config)

    def run(self, *events):
        with self.engine() as engine:
            return list(engine.run(events))

    def review(self, *events):
        """Run these, and work through the reviewers' queue."""
        verdicts = []
        with self.engine() as engine:
            method = open_method(engine.settings.review)
            review_events(engine, method, [list(events)], verdicts.extend)
        return verdicts

    def explain(self, post_ids):
        with self.engine() as engine:
            return {post_id: explain(engine, post_id) for post_id in post_ids}

    def export(self, *options):
        self.pamas("model", "export", self.folder / "exported", *options)
        return (self.folder / "exported").read_bytes()


def judge(model, config, probes):
    """What a model file says of these posts in a new, frozen engine, and the votes behind that."""
    settings = pamas.Settings(**msgspec.toml.decode(f"{config}learning.frozen = true\n"))
    with Replay(settings) as engine:
        engine.import_model(model)
        verdicts = [each for each in engine.run(events_from(probes)) if each["cause"] == "post"]
        return {
            each["post_id"]: {
                "probability": each["probability"],
                "votes": explain(engine, each["post_id"])["votes"],
            }
            for each in verdicts
        }
