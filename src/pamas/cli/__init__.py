"""The command line. Each command imports what it needs when it runs, to start quickly."""

import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from pamas.cli import (
    campaigns,
    dead_letters,
    demo,
    erase,
    evaluate,
    evidence,
    explain,
    kafka,
    labels,
    model,
    preview,
    score,
    send,
    train,
    train_screen,
)
from pamas.cli.bridge import app as bridge
from pamas.cli.compare import compare
from pamas.cli.compiling import notice_of_compiling
from pamas.cli.distill import distill
from pamas.cli.doctor import doctor
from pamas.cli.images import images
from pamas.cli.review import review
from pamas.cli.terminal import EXIT_FAILED, say
from pamas.errors import PamasError

_FILES, _KAFKA = "On files, with no broker", "On Kafka"
_DESK = "Look and correct, on Kafka or in a --state folder"
_OPTIONAL = "Optional: review and images"

app = typer.Typer(
    help="Flag deceptive posts and reviews, explain why, and learn from moderators' labels.",
    epilog="Start with `pamas demo`. Settings come from ./pamas.toml and PAMAS_* variables.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables would print users' posts.
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    _FILES: [demo.demo, preview.preview, score.score, evaluate.evaluate, train.train],
    _KAFKA: [doctor, kafka.run, send.send, kafka.watch, compare, kafka.repartition],
    _DESK: [explain.explain, erase.erase],
    _OPTIONAL: [review, images, distill, train_screen.train_screen],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(dead_letters.app, name="dead-letters", rich_help_panel=_KAFKA)
app.add_typer(bridge, name="bridge", rich_help_panel=_KAFKA)
app.add_typer(campaigns.app, name="campaigns", rich_help_panel=_DESK)
app.add_typer(labels.app, name="labels", rich_help_panel=_DESK)
app.add_typer(model.app, name="model", rich_help_panel=_DESK)
app.add_typer(evidence.app, name="evidence", rich_help_panel=_OPTIONAL)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"pamas {version('pamas')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        with notice_of_compiling():
            app(prog_name="pamas")
    except PamasError as error:
        say(f"pamas: {error}")
        sys.exit(EXIT_FAILED)
