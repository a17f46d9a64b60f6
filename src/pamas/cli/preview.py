"""`pamas preview`."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

import typer

from pamas.cli.inputs import input_files
from pamas.cli.options import AsJson, Brokers, Config, FeedFormat, option, switch
from pamas.cli.terminal import EXIT_BAD_LINES, excerpt, print_table, printable
from pamas.errors import PamasError
from pamas.feeds.files import name_of, numbered_records
from pamas.feeds.mapping import Mapping as FieldMapping
from pamas.feeds.preview import SAMPLE_RECORDS, Preview, Sample, preview_of
from pamas.feeds.reader import OutageError
from pamas.settings import Settings, load_settings


def preview(
    file: Annotated[
        Path | None,
        input_files("A file, or - for standard input. Without one, the end of the posts topic."),
    ] = None,
    labels: Annotated[
        bool, switch("--labels", "Read labels; without FILE, from the labels topic.")
    ] = False,
    limit: Annotated[int, option("N", "Show N records.", min=1)] = 3,
    feed_format: FeedFormat = None,
    as_json: AsJson = False,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Show how a feed is read, field by field. Nothing is scored, committed or created."""
    settings = load_settings(config, brokers=brokers, format=feed_format)
    topic = settings.topics.labels if labels else settings.topics.posts
    samples = _from_file(file, settings, limit) if file else _from_topic(topic, settings, limit)
    try:
        seen = preview_of(samples, settings, labels, limit)
    except OutageError as error:
        raise PamasError(str(error)) from None
    if as_json:
        print(json.dumps(seen))  # as ASCII, so that no character can act on a terminal
    else:
        _print(seen)
    if seen["refused"]:
        raise typer.Exit(EXIT_BAD_LINES)


def _from_file(path: Path, settings: Settings, limit: int) -> Iterator[Sample]:
    count, most = 0, max(limit, SAMPLE_RECORDS)
    for block in numbered_records(path, FieldMapping(settings).columns):
        for line, record in block[: most - count]:
            count += 1
            yield Sample(f"{name_of(path)}:{line}", record)
        # A live pipe may take hours to bring a full sample.
        if count >= (most if path.is_file() else limit):
            return


def _from_topic(topic: str, settings: Settings, limit: int) -> Iterator[Sample]:
    from pamas.stream.admin.client import latest

    for record in asyncio.run(latest(settings, topic, max(limit, SAMPLE_RECORDS))):
        yield Sample(f"{topic}/{record.partition}@{record.offset}", record.value, record.headers)


def _print(seen: Preview) -> None:
    for record in seen["records"]:
        rows = [
            {"field": each["field"], "read_from": each["source"], "value": excerpt(each["value"])}
            for each in record["fields"]
        ]
        if record["ignored"]:
            rows.append({"field": "(ignored)", "read_from": None, "value": record["ignored"]})
        title = f"{record['place']}: {record['event']}, in the {record['format']} format"
        print_table(printable(title), rows)
    if seen["problems"]:
        print_table(f"Refused: {seen['refused']:,}", seen["problems"])
    if idle := seen["idle_auditors"]:
        wants = [{"auditor": name, "needs": fields} for name, fields in idle.items()]
        print_table("Auditors with nothing to see", wants)
    totals = (
        f"Records sampled: {seen['sampled']:,}. Read: {_tally(seen['events'])}. "
        f"Skipped: {_tally(seen['skipped'])}. Refused: {seen['refused']:,}."
    )
    for line in (totals, *seen["warnings"]):
        print(printable(line))


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "0"
