"""The command line. Each command imports what it needs when it runs, to start quickly."""

import sys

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
from pamas.cli.distill import distill
from pamas.cli.doctor import doctor
from pamas.cli.images import images
from pamas.cli.review import review
from pamas.cli.terminal import EXIT_FAILED, say
from pamas.errors import PamasError

app = typer.Typer(
    help="Flag deceptive posts and reviews, explain why, and learn from moderators' labels.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables would print users' posts.
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    preview.preview,
    score.score,
    evaluate.evaluate,
    train.train,
    explain.explain,
):
    app.command()(command)
for kafka_command in (kafka.run, send.send, kafka.watch, kafka.repartition):
    app.command()(kafka_command)
app.command()(erase.erase)
app.command()(review)
app.command()(images)
app.command()(distill)
app.command()(doctor)
app.command()(compare)
app.add_typer(bridge, name="bridge")
app.command()(train_screen.train_screen)
app.add_typer(evidence.app, name="evidence")
app.add_typer(model.app, name="model")
app.add_typer(campaigns.app, name="campaigns")
app.add_typer(labels.app, name="labels")
app.add_typer(dead_letters.app, name="dead-letters")


def main() -> None:
    try:
        app(prog_name="pamas")
    except PamasError as error:
        say(f"pamas: {error}")
        sys.exit(EXIT_FAILED)
