"""`pamas compare`."""

import asyncio
from itertools import chain
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from pamas.cli.inputs import Inputs, file_option
from pamas.cli.options import AsJson, Brokers, Config, option
from pamas.cli.terminal import BadLines, printable, printable_json
from pamas.errors import BadRecordError, PamasError
from pamas.evaluation import comparison
from pamas.evaluation.comparison import Comparison, Opinion, Side, parse_opinion
from pamas.feeds.files import read_bytes, read_records
from pamas.settings import Settings, load_settings

Source = Annotated[
    str | None, typer.Argument(help="A file of verdicts, topic:NAME, or with --on a model file.")
]


def compare(
    a: Source = None,
    b: Source = None,
    on: Annotated[
        Path | None, file_option("Posts for two models to judge.", "FEED", exists=True)
    ] = None,
    limit: Annotated[int, option("N", "Disagreements to show.", min=0)] = 10,
    as_json: AsJson = False,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Show where two runs' first verdicts disagree; by default, the live run and its shadow."""
    if (a is None) != (b is None) or (on and a is None):
        raise typer.BadParameter("give both A and B, or neither; --on needs both")
    inputs = Inputs(live := load_settings(config, brokers=brokers, shadow=False))
    bad_lines = inputs.bad_lines
    if on and a and b:
        feed = list(chain.from_iterable(inputs.blocks([on], inputs.reader.read_json)))
        sides = [comparison.side_of_model(n, read_bytes(Path(n)), feed, live) for n in (a, b)]
    elif a and b:
        sides = [_read_side(name, live, bad_lines) for name in (a, b)]
    else:
        shadow = load_settings(config, brokers=brokers, shadow=True)
        # The shadow first, so that the live run has had the longest to flag the same posts.
        second = _read_topic(str(shadow.topics.verdicts), False, live, bad_lines)
        sides = [_read_topic(live.topics.flagged, True, live, bad_lines), second]
    result = comparison.compare(sides[0], sides[1], limit)
    if as_json:
        about = [{"name": side.name, "only_flags": side.only_flags} for side in sides]
        print(printable_json({"a": about[0], "b": about[1]} | msgspec.to_builtins(result)))
    else:
        _print(sides, result)
    bad_lines.finish()


def _read_side(name: str, settings: Settings, bad_lines: BadLines) -> Side:
    if name.startswith("topic:"):
        topic = name.removeprefix("topic:")
        known = {settings.topics.flagged: True, settings.topics.verdicts: False}
        return _read_topic(topic, known.get(topic), settings, bad_lines)
    side = Side(name)

    def refuse(problem: str) -> None:
        if not side.first:
            raise PamasError(f"{problem}. To compare two models, add --on FEED")
        bad_lines(problem)

    for _ in read_records([Path(name)], lambda line: side.add(parse_opinion(line)), refuse):
        pass
    if not side.first:
        raise PamasError(f"{name} holds no first verdicts")
    return side


def _read_topic(
    topic: str, only_flags: bool | None, settings: Settings, bad_lines: BadLines
) -> Side:
    from pamas.stream.admin.client import read_topic

    side = Side(f"topic:{topic}", only_flags)

    async def read() -> None:
        async for record in read_topic(settings, topic):
            if record.value is None:
                side.erase((record.key or b"").decode(errors="replace"))
                continue
            try:
                side.add(parse_opinion(record.value))
            except BadRecordError as error:
                bad_lines(f"{side.name}: {error}")

    asyncio.run(read())
    if not side.first and not only_flags:
        raise PamasError(f"the topic {topic} holds no first verdicts")
    return side


def _print(sides: list[Side], result: Comparison) -> None:
    for letter, side in zip("AB", sides, strict=True):
        caveat = " (flags only: a post that it has not flagged counts as a pass, seen or not)"
        print(printable(f"{letter}: {side.name}{caveat if side.only_flags else ''}"))
    print()
    for title, count in (
        ("Posts compared", result.compared),
        ("  both flag", result.both_flag),
        ("  both pass", result.both_pass),
        ("  only A flags", result.only_a_flags),
        ("  only B flags", result.only_b_flags),
        ("Left out, unknown to A", result.unknown_to_a),
        ("Left out, unknown to B", result.unknown_to_b),
    ):
        print(f"{title:24}{'unknown' if count is None else f'{count:,}':>10}")
    if result.surest:
        print("\nThe surest disagreements")
    for each in result.surest:
        print(printable(each.post_id))
        print(f"  A {_describe(each.a)}\n  B {_describe(each.b)}")


def _describe(opinion: Opinion | None) -> str:
    if opinion is None:
        return "no flag"
    return printable(f"{opinion.action} {opinion.probability:4.0%}  {opinion.explanation}")
