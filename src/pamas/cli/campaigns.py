"""`pamas campaigns`."""

from typing import Annotated, Literal, cast

import typer
from rich.console import Console

from pamas.cli.command_client import CommandClient, with_client
from pamas.cli.options import AsJson, Brokers, Config, Folder, Shadow, option, switch
from pamas.cli.terminal import campaign_item, excerpt, print_table, printable, printable_json, say
from pamas.engine.messages import ListCampaigns, Reply
from pamas.errors import PamasError
from pamas.feeds.parsing import campaign_label_from
from pamas.records import Campaign

_LISTED, _MOST = 50, 1000

CampaignId = Annotated[str, typer.Argument(metavar="ID", help="As `pamas campaigns` lists it.")]
Answer = Literal["deceptive", "truthful", "withdraw"]

app = typer.Typer()


@app.callback(invoke_without_command=True)
def campaigns(
    context: typer.Context,
    with_crowds: Annotated[bool, switch("--all", "Harmless and cleared crowds too.")] = False,
    limit: Annotated[int, option("N", "List at most N.", min=1, max=_MOST)] = _LISTED,
    state: Folder = None,
    as_json: AsJson = False,
    shadow: Shadow = False,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """List coordinated campaigns, those that await a label first; show or label one."""
    if command := context.invoked_subcommand:
        if with_crowds or limit != _LISTED or state or as_json or shadow or brokers or config:
            raise typer.BadParameter(f"give the options after `{command}`")
        return
    client = CommandClient(state, shadow, brokers, config)
    reply = client.ask(ListCampaigns(0, client.token, None, with_crowds, limit))
    console = Console(soft_wrap=True)
    for campaign in reply["campaigns"]:
        if as_json:
            print(printable_json(campaign))
        else:
            console.print(campaign_item(campaign))
            print(printable(f"  Such as: {', '.join(campaign['examples']) or '-'}"), end="\n\n")
    if not client.settings.campaigns.enabled:
        say("No campaigns are being looked for: campaigns.enabled is false.")
    elif not reply["total"]:
        say("No crowds." if with_crowds else "No campaigns; --all lists harmless crowds too.")
    elif reply["total"] > limit:
        say(f"These are {limit:,} of {reply['total']:,}; --limit lists up to {_MOST:,}.")


@app.command()
@with_client
def show(
    client: CommandClient,
    campaign_id: CampaignId,
    limit: Annotated[int, option("N", "Show at most N of its posts.", min=1, max=_MOST)] = 5,
    as_json: AsJson = False,
) -> None:
    """Show one campaign, and what some of its posts say."""
    campaign = _find(client, campaign_id, limit)
    posts = list(map(_member, campaign["examples"], client.post_reports(campaign["examples"])))
    if as_json:
        print(printable_json({**campaign, "members": posts}))
        return
    Console(soft_wrap=True).print(campaign_item(campaign), end="\n\n")
    if campaign["auditor_flags"]:
        flags = [{"auditor": x["auditor"], "flag": x["flag"]} for x in campaign["auditor_flags"]]
        print_table("Auditors", flags)
    rows = [{name: excerpt(value) for name, value in post.items()} for post in posts]
    print_table(f"Posts, {len(posts):,} of {campaign['posts']:,}", rows)


@app.command()
@with_client
def label(
    client: CommandClient,
    campaign_id: CampaignId,
    answer: Annotated[Answer, typer.Argument(case_sensitive=False)],
    source: Annotated[str | None, option("NAME", "The queue or team that gives the label.")] = None,
) -> None:
    """Label a whole campaign, which revises its posts' verdicts and counts as one example."""
    name = _find(client, campaign_id, 1)["campaign_id"]
    judgement = None if answer == "withdraw" else answer
    fields = {"campaign_id": name, "label": judgement, "source": source}
    counts = client.label(campaign_label_from(fields))
    if counts is None:
        say(f"The label on {name} is in {client.settings.topics.labels}, for the workers to apply.")
        if client.settings.shadow:
            say("The live workers read that topic too.")
    elif counts["label", "from_revoked_source"]:
        raise PamasError(f'"{source}" is revoked; `pamas labels allow` takes its labels again')
    elif counts["campaign_label", "repeated"]:
        say(f"That changes nothing about {name}.")
    else:
        done = f"Labelled {name} {judgement}" if judgement else f"Withdrew the label on {name}"
        revised = counts["revision", "flag"] + counts["revision", "retract"]
        say(f"{done}. Verdicts revised: {revised:,}.")


def _find(client: CommandClient, campaign_id: str, members: int) -> Campaign:
    if not 0 < len(campaign_id := campaign_id.strip()) <= 512:
        raise typer.BadParameter("a campaign's id has 1 to 512 characters")
    reply = client.ask(ListCampaigns(0, client.token, campaign_id, most=members))
    return cast(Campaign, reply["campaigns"][0])


def _member(post_id: str, post_report: Reply) -> dict[str, object]:
    """Of a post that has expired, only the id is known."""
    post, revisions = post_report.get("post", {}), post_report.get("revisions")
    said = [post.get("title"), post.get("text"), *post.get("urls", ()), *post.get("images", ())]
    return {
        "post_id": post_id,
        "author_id": post.get("author_id"),
        "action": revisions[-1]["action"] if revisions else None,
        "text": " ".join(filter(None, said)) or None,
    }
