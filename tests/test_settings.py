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


@pytest.mark.parametrize(
    ("variable", "meant"),
    [
        ("PAMAS_BROKER", "PAMAS_BROKERS"),
        ("PAMAS_METRICS_PORT", "PAMAS_METRICS__PORT"),
        ("PAMAS_SECURITY_PASSWORD", "PAMAS_SECURITY__PASSWORD"),
        ("PAMAS_BROKERS__0", "PAMAS_BROKERS"),
        ("PAMAS_CONFG", "PAMAS_CONFIG"),
    ],
)
def test_a_misspelt_variable_suggests_the_right_name(monkeypatch, variable, meant):
    monkeypatch.setenv(variable, "9000")
    with pytest.raises(PamasError) as caught:
        load_settings()
    assert str(caught.value) == f'unknown variable {variable}. Closest match: "{meant}".'


def test_the_variables_of_kubernetes_services_and_of_the_tests_are_left_alone(monkeypatch):
    for variable, value in {
        "PAMAS_PORT": "tcp://10.0.0.1:9464",
        "PAMAS_SERVICE_HOST": "10.0.0.1",
        "PAMAS_SERVICE_PORT_METRICS": "9464",
        "PAMAS_PORT_9464_TCP": "tcp://10.0.0.1:9464",
        "PAMAS_PORT_9464_TCP_PROTO": "tcp",
        "PAMAS_METRICS_PORT": "tcp://10.0.0.2:9464",
        "PAMAS_TEST_BROKERS": "127.0.0.1:1",
    }.items():
        monkeypatch.setenv(variable, value)
    assert load_settings() == Settings()


def test_a_key_outside_its_section_is_pointed_to_it(toml):
    toml.write_text('ca_file = "ca.pem"')
    with pytest.raises(PamasError, match=r'Closest match: "security\.ca_file"'):
        load_settings()


LOGIN = {"username": "me", "password": "hunter2"}


@pytest.mark.parametrize(
    ("security", "protocol"),
    [
        ({}, "PLAINTEXT"),
        (LOGIN, "SASL_SSL"),
        ({"cert_file": "me.pem"}, "SSL"),
        (LOGIN | {"protocol": "sasl_plaintext"}, "SASL_PLAINTEXT"),
    ],
)
def test_credentials_imply_tls_unless_the_protocol_says_otherwise(security, protocol):
    assert load_settings(security=security).security.protocol_in_use == protocol


@pytest.mark.parametrize(
    ("security", "message"),
    [
        ({"password": "hunter2"}, "both username and password"),
        ({"protocol": "SASL_SSL"}, "both username and password"),
        (LOGIN | {"protocol": "SSL"}, "use SASL_SSL"),
        (LOGIN | {"protocol": "SASL_PLAINTEXT", "ca_file": "ca.pem"}, "has no TLS"),
        (LOGIN | {"mechanism": "GSSAPI"}, "SCRAM-SHA-512"),
        ({"key_file": "me.key"}, "needs its cert_file"),
        ({"username": "me", "pasword": "hunter2"}, 'Closest match: "security.password"'),
        ({"username": "me", "password": ["hunter2"]}, "security.password"),
    ],
)
def test_a_mistake_in_security_is_named_without_the_password(security, message):
    with pytest.raises(PamasError, match=message) as caught:
        load_settings(security=security)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("password", ["hunter2", "0012345", '["a"]', "null"])
def test_a_password_in_a_variable_is_read_as_it_is_and_never_shown(monkeypatch, password):
    monkeypatch.setenv("PAMAS_SECURITY__USERNAME", "me")
    monkeypatch.setenv("PAMAS_SECURITY__PASSWORD", password)
    settings = load_settings()
    assert settings.security.password.get_secret_value() == password
    assert password not in repr(settings)


def test_a_shadow_shares_the_inputs_and_nothing_else(toml):
    toml.write_text('name = "shop"\ntopics.posts = "reviews"\ntopics.verdicts = "all"')
    live, shadow = load_settings(), load_settings(shadow=True)
    assert shadow.name == "shop-shadow"
    assert set(dict(live.topics).values()) & set(dict(shadow.topics).values()) == {
        "reviews",
        "labels",
    }


def test_a_live_output_cannot_be_one_of_the_shadows(toml):
    toml.write_text('topics.audit = "pamas-shadow-flagged"')
    with pytest.raises(PamasError, match="the shadow's own topics"):
        load_settings(shadow=True)
