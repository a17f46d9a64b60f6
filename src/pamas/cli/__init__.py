"""The command line. Each command imports what it needs when it runs, to start quickly."""

import sys

import typer

from pamas.cli import demo, evaluate, kafka, score
from pamas.cli.terminal import EXIT_FAILED, say
from pamas.errors import PamasError

app = typer.Typer(
    help="Flag deceptive posts and reviews, explain why, and learn from moderators' labels.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables would print users' posts.
    pretty_exceptions_enable=False,
)
for command in (demo.demo, score.score, evaluate.evaluate, kafka.run, kafka.send, kafka.watch):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="pamas")
    except PamasError as error:
        say(f"pamas: {error}")
        sys.exit(EXIT_FAILED)
