import pytest

from pamas.errors import PamasError
from pamas.settings import load_settings
from pamas.settings.review import Review
from tests.review.reviewing import review


def test_no_method_opens_until_a_url_is_set():
    assert not load_settings().review.is_configured
    with pytest.raises(PamasError, match=r"review\.url"):
        review(None, "debate")


def test_a_key_comes_from_the_environment_and_is_never_shown(monkeypatch):
    monkeypatch.setenv("PAMAS_REVIEW__AGENTS__LEADER__KEY", "hunter2\n")
    settings = load_settings()
    assert settings.review.endpoint("leader").key.get_secret_value() == "hunter2"
    assert "hunter2" not in repr(settings) + settings.model_dump_json()


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/chat/completions"])
def test_a_url_may_be_written_in_any_of_the_usual_ways(path):
    assert Review(url=f"http://localhost:8080{path}").url == "http://localhost:8080/v1"


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"rounds": 21}, "review.rounds"),
        ({"url": "localhost:8080"}, "review.url"),
        ({"url": "http://me:hunter2@localhost"}, "review.url"),
        ({"key": "hunter2 é"}, "review.key"),
        ({"modle": "m"}, 'Closest match: "review.model"'),
        ({"agents": {"chair": {}}}, "review.agents"),
        ({"auditors": {"tempi": {}}}, 'Closest match: "tempo"'),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(section, message):
    with pytest.raises(PamasError, match=message) as raised:
        load_settings(review=section)
    assert "hunter2" not in str(raised.value)
