import os

import pytest

from pamas.errors import PamasError
from pamas.settings import Settings, load_settings


@pytest.fixture(autouse=True)
def toml(tmp_path, monkeypatch):
    """The pamas.toml, not yet written, of an empty folder with no PAMAS_ variables set."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("PAMAS_")]:
        monkeypatch.delenv(name)
    return tmp_path / "pamas.toml"


def test_nothing_needs_to_be_set():
    settings = load_settings()
    assert settings == Settings()
    topics = settings.topics
    assert (topics.posts, topics.labels, topics.flagged) == ("raw-posts", "labels", "flagged")


def test_flags_beat_variables_which_beat_the_file(toml, monkeypatch):
    toml.write_text('name = "file"')
    assert load_settings().name == "file"
    monkeypatch.setenv("PAMAS_NAME", "variable")
    assert load_settings().name == "variable"
    assert load_settings(name="flag").name == "flag"


def test_an_absent_flag_and_an_empty_variable_override_nothing(toml, monkeypatch):
    toml.write_text('name = "file"')
    monkeypatch.setenv("PAMAS_NAME", "")
    assert load_settings(name=None).name == "file"


def test_the_layers_of_a_section_are_merged_key_by_key(toml, monkeypatch):
    toml.write_text('[topics]\nposts = "file"\nlabels = "b"\nflagged = "c"')
    monkeypatch.setenv("PAMAS_TOPICS__LABELS", "variable")
    topics = load_settings(topics={"flagged": "flag", "posts": None}).topics
    assert (topics.posts, topics.labels, topics.flagged) == ("file", "variable", "flag")


def test_a_named_file_replaces_the_usual_one(toml, monkeypatch):
    for name in ("pamas", "variable", "flag"):
        toml.with_stem(name).write_text(f'name = "{name}"')
    monkeypatch.setenv("PAMAS_CONFIG", "variable.toml")
    assert load_settings().name == "variable"
    assert load_settings(toml.with_stem("flag")).name == "flag"


def test_a_named_file_must_exist(toml):
    with pytest.raises(PamasError, match=r"cannot read .*absent\.toml"):
        load_settings(toml.with_stem("absent"))


def test_a_file_saved_on_windows_is_read(toml):
    toml.write_bytes(b'\xef\xbb\xbfname = "shop"\r\n')
    assert load_settings().name == "shop"


def test_a_list_in_a_variable_is_json(monkeypatch):
    monkeypatch.setenv("PAMAS_RATING_SCALE", "[0, 10]")
    assert load_settings().rating_scale == (0, 10)
    monkeypatch.setenv("PAMAS_RATING_SCALE", "0-10")
    with pytest.raises(PamasError, match="must be JSON"):
        load_settings()


def test_a_misspelt_variable_in_a_section_suggests_the_right_name(monkeypatch):
    monkeypatch.setenv("PAMAS_TOPICS__FLAGED", "out")
    with pytest.raises(PamasError, match=r'Closest match: "topics\.flagged"'):
        load_settings()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\nname = "shop', r"cannot read pamas\.toml"),
        ('broker = "x"', 'unknown setting "broker". Closest match: "brokers"'),
        ('[topics]\nflaged = "x"', 'Closest match: "topics.flagged"'),
        ("partitions = 0", 'setting "partitions": .*greater than 0'),
        ('[topics]\nposts = "raw posts"', 'setting "topics.posts"'),
        ('[topics]\nposts = "labels"', "a topic of its own"),
        ("rating_scale = [5, 1]", "the lowest rating, then the highest"),
        (
            '[auditors]\nmine = ["gap", "post_24h"]',
            'pamas.toml: auditor "mine" reads unknown .* Closest match: "posts_24h"',
        ),
        ('[auditors]\nmine = ["gap"]', "2 to 4 different dimensions"),
        ('[auditors]\nmine = ["gap", "gap"]', "2 to 4 different dimensions"),
        ('[auditors]\nmine = ["gap", "rating", "length", "links", "words"]', "2 to 4"),
    ],
)
def test_a_mistake_in_the_file_is_named(toml, text, message):
    toml.write_text(text)
    with pytest.raises(PamasError, match=message):
        load_settings()


AUDITORS = '[auditors]\npace = ["gap", "posts_1h"]\nstars = ["rating", "length"]\n'


def test_declared_auditors_join_the_built_in_ones(toml):
    toml.write_text(AUDITORS)
    topology = load_settings().topology
    assert set(topology.auditors) == {*Settings().topology.auditors, "pace", "stars"}
    assert topology.auditors["pace"] == ("gap", "posts_1h")


def test_declared_groups_decide_who_takes_part(toml):
    toml.write_text(AUDITORS + '[groups]\none = ["pace"]\ntwo = ["stars"]')
    topology = load_settings().topology
    assert topology.groups == {"one": ("pace",), "two": ("stars",)}
    assert set(topology.auditors) == {"pace", "stars"}


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ('one = ["pace", "starz"]', 'unknown auditor "starz". Closest match: "stars"'),
        ('one = ["pace", "stars"]\ntwo = []', 'group "two" has no auditors'),
        ('one = ["pace", "stars"]\ntwo = ["pace"]', '"pace" must be in one group, but is in 2'),
        ('one = ["pace"]', '"stars" must be in one group, but is in 0'),
    ],
)
def test_a_mistake_in_the_groups_is_named(toml, groups, message):
    toml.write_text(f"{AUDITORS}[groups]\n{groups}")
    with pytest.raises(PamasError, match=message):
        load_settings()
