"""The command line. Each command imports what it needs when it runs, to start quickly."""

import logging
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from pamas.cli import campaigns, evidence, model
from pamas.cli.compare import compare
from pamas.cli.demo import demo
from pamas.cli.evaluate import evaluate
from pamas.cli.kafka import bridge, dead_letters, doctor, images, repartition, run, send, watch
from pamas.cli.posts import erase, explain, labels
from pamas.cli.preview import preview
from pamas.cli.score import review, score
from pamas.cli.terminal import EXIT_FAILED, notice_of_compiling, say
from pamas.cli.train import distill, train, train_screen
from pamas.errors import PamasError

_FILES, _KAFKA = "On files, with no broker", "On Kafka"
_EITHER = "Look and correct, on Kafka or in a --state folder"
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
    _FILES: [demo, preview, score, evaluate, train],
    _KAFKA: [doctor, run, send, watch, compare, repartition],
    _EITHER: [explain, erase],
    _OPTIONAL: [review, images, distill, train_screen],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(dead_letters, name="dead-letters", rich_help_panel=_KAFKA)
app.add_typer(bridge, name="bridge", rich_help_panel=_KAFKA)
app.add_typer(campaigns.app, name="campaigns", rich_help_panel=_EITHER)
app.add_typer(labels, name="labels", rich_help_panel=_EITHER)
app.add_typer(model.app, name="model", rich_help_panel=_EITHER)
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
    # aiokafka logs each failed connection and retry; what it gives up on is raised.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


def main() -> None:
    try:
        with notice_of_compiling():
            app(prog_name="pamas")
    except PamasError as error:
        say(f"pamas: {error}")
        sys.exit(EXIT_FAILED)
