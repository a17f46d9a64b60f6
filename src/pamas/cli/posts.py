"""`pamas explain`, `erase` and `labels`."""

from typing import Annotated

import typer

from pamas.cli.command_client import CommandClient, with_client
from pamas.cli.options import AsJson
from pamas.cli.terminal import print_fields, print_json, print_table, printable, say
from pamas.engine.messages import Explain, Forget, ListSources, Reply, Revoke
from pamas.state.features.catalogue import NUMBERS

Source = Annotated[str, typer.Argument(help="As the labels' `source` field has it.")]

labels = typer.Typer(help="See where labels come from, and undo a source's.", no_args_is_help=True)


@with_client
def explain(
    client: CommandClient,
    post_id: Annotated[str, typer.Argument(help="The post's `id`.")],
    as_json: AsJson = False,
) -> None:
    """Show why a post got its verdict, and what has happened to it since."""
    post_report = client.ask(Explain(0, client.token, post_id.strip()))
    if as_json:
        print_json(post_report)
        return
    print_fields("Post", post_report["post"])
    if reading := post_report.get("reading"):
        print_fields("As it is read", reading)
    scoring = {name: x for name, x in post_report["scoring"].items() if x is not None}
    print_fields("As the model judged it", scoring)
    votes = sorted(post_report["votes"].items(), key=lambda pair: -pair[1])
    print_table(
        "Votes of those who were woken; above 0 says deceptive",
        [{"agent": name, "log-odds": vote} for name, vote in votes],
    )
    features = [
        {"dimension": name, "value": value, "unit": NUMBERS[name].unit if name in NUMBERS else None}
        for name, value in post_report["features"].items()
    ]
    print_table("Features", features)
    print_table("Revisions", post_report["revisions"])
    print_table("Labels; the last one stands", post_report["labels"])
    if campaign_id := post_report["campaign_id"]:
        print(f"Campaign: {campaign_id}; `pamas campaigns show` has the rest.\n")
    if copy_of := post_report["copy_of"]:
        print(printable(f"Near-identical to the labelled post {copy_of}.") + "\n")
    if post_report["review"]:
        _print_review(post_report["review"])


def _print_review(review: Reply) -> None:
    transcript = review.pop("transcript")
    evidence = review.pop("evidence", {})
    lists = {name: evidence.pop(name, []) for name in ("citations", "techniques")}
    print_fields("Review", review | evidence)
    for number, citation in enumerate(lists["citations"], 1):
        print_fields(f"[{number}]", citation)
    if lists["techniques"]:
        print_table("Techniques of persuasion", lists["techniques"])
    for turn in transcript:
        heading = "{agent} ({model}), round {round}, {tokens} tokens".format_map(turn)
        print(printable(heading))
        reply = f"(no reply: {turn['failure']})" if turn["reply"] is None else turn["reply"]
        for mark, text in ((">", turn["prompt"]), ("<", reply)):
            for line in text.split("\n"):
                print(f"  {mark} {printable(line)}")
        print()


@with_client
def erase(
    client: CommandClient, author_ids: Annotated[list[str], typer.Argument(metavar="AUTHOR_ID...")]
) -> None:
    """Remove authors' posts, features, examples and verdict text, and retract their flags."""
    client.ask(Forget(0, client.token, [author.strip() for author in author_ids]))
    say("Erased." if client.state else "The workers have the erasure, and carry it out in turn.")
    if not client.state and not client.settings.shadow:
        say("A shadow keeps its own tables: if you run one, repeat this with --shadow.")


@labels.command()
@with_client
def sources(client: CommandClient, as_json: AsJson = False) -> None:
    """List the sources of labels, and how often each agrees with the verdicts."""
    known = client.ask(ListSources(0, client.token))["sources"]
    if as_json:
        print_json(known)
    else:
        print_table("Sources of labels", known)


@labels.command()
@with_client
def revoke(client: CommandClient, source: Source) -> None:
    """Unlearn a source's labels, revise the verdicts that they turned, and refuse any more."""
    reply = client.ask(Revoke(0, client.token, _checked(source), revoked=True))
    for warning in reply["warnings"]:
        say(warning)
    say(
        f'Revoked "{source}". Examples removed: {reply["removed"]:,}; '
        f"model version: {reply['model_version']}."
    )


@labels.command()
@with_client
def allow(client: CommandClient, source: Source) -> None:
    """Take new labels from a revoked source again. Its earlier ones stay withdrawn."""
    client.ask(Revoke(0, client.token, _checked(source), revoked=False))
    say(f'New labels from "{source}" are accepted.')


def _checked(source: str) -> str:
    if not 0 < len(source.strip()) <= 512:
        raise typer.BadParameter("a source's name has 1 to 512 characters")
    return source.strip()
