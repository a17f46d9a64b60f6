import asyncio
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from pamas.cli import app
from pamas.errors import PamasError
from pamas.records import Post
from pamas.review.methods.learned_screen import LearnedScreen
from pamas.review.methods.methods import open_screen
from pamas.review.methods.records import Brief
from tests.review.reviewing import Purse, options_for
from tests.support.chat_server import LOADING, always
from tests.support.feeds import write_lines

CLAIM, GREETING = "Taxes rose by 45 percent.", "Thank you all, dear friends."


def screened(text, url=None, **options):
    async def run():
        async with open_screen(options_for(url, **options)) as screen:
            return await screen.is_worth_review(Brief(Post("p1", text=text)), Purse(), [])

    return asyncio.run(run())


def test_a_screen_trained_by_the_command_tells_claims_from_greetings(tmp_path):
    texts = {"checkworthy": "Prices rose by {} percent.", "not_checkworthy": "Thank you, all {}."}
    rows = [
        {"id": f"{label}{n}", "text": text.format(n), "label": label}
        for label, text in texts.items()
        for n in range(20)
    ]
    file, out = write_lines(tmp_path / "train.jsonl", rows), tmp_path / "screen.json"
    assert CliRunner().invoke(app, ["train-screen", str(file), "--out", str(out)]).exit_code == 0
    said = [screened(text, screen="learned", screen_file=out) for text in (CLAIM, GREETING, None)]
    assert said == [True, False, True]


def test_one_label_is_too_few_to_learn_from():
    with pytest.raises(PamasError, match="both labels"):
        LearnedScreen.train([(Post("p1", text=CLAIM), True)])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "upgrade"), ({"weights": "AAAA"}, "not a file"), ({"kind": 1}, "not a file")],
)
def test_a_later_or_damaged_file_is_refused(tmp_path, change, message):
    file = tmp_path / "screen.json"
    screen = LearnedScreen(np.zeros((2, 1)))
    file.write_text(json.dumps(json.loads(screen.encode()) | change))
    with pytest.raises(PamasError, match=message):
        screened(CLAIM, screen="learned", screen_file=file)


def test_a_learned_screen_needs_its_file(tmp_path):
    with pytest.raises(PamasError, match="screen_file"):
        screened(CLAIM, screen="learned")
    with pytest.raises(PamasError, match="No such file"):
        screened(CLAIM, screen="learned", screen_file=tmp_path / "missing")


@pytest.mark.parametrize(
    ("script", "passes"), [(always(True), True), (always(False), False), (lambda _: LOADING, True)]
)
def test_a_debate_stops_only_the_posts_that_it_finds_unworthy(server, script, passes):
    server.script = script
    assert screened(CLAIM, server.url, screen="debate") is passes
    assert server.requests[0].verdicts == ["checkworthy", "not_checkworthy"]


def test_by_default_everything_passes_and_nothing_is_asked(server):
    assert screened(GREETING, server.url)
    assert server.requests == []
