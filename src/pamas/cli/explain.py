"""`pamas explain`."""

from typing import Annotated

import typer

from pamas.cli.command_client import CommandClient
from pamas.cli.options import AsJson, Brokers, Config, Folder, Shadow
from pamas.cli.terminal import print_json, print_table, printable
from pamas.engine.messages import Explain, Reply
from pamas.state.features.catalogue import NUMBERS


def explain(
    post_id: Annotated[str, typer.Argument(help="The post's `id`.")],
    state: Folder = None,
    as_json: AsJson = False,
    shadow: Shadow = False,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Show why a post got its verdict, and what has happened to it since."""
    client = CommandClient(state, shadow, brokers, config)
    post_report = client.ask(Explain(0, client.token, post_id.strip()))
    if as_json:
        print_json(post_report)
        return
    print_table("Post", [{"": name, "value": value} for name, value in post_report["post"].items()])
    if reading := post_report.get("reading"):
        print_table("As it is read", [{"": name, "value": each} for name, each in reading.items()])
    print_table(
        "As the model judged it",
        [{"": name, "value": x} for name, x in post_report["scoring"].items() if x is not None],
    )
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
    print_table("Review", [{"": k, "value": value} for k, value in (review | evidence).items()])
    for number, citation in enumerate(lists["citations"], 1):
        print_table(f"[{number}]", [{"": k, "value": value} for k, value in citation.items()])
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
