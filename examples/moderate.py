"""Asks about each post and campaign that stands flagged, and sends the answers back as labels.

Run it where pamas.toml is: python examples/moderate.py
"""

import asyncio
import json

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from pamas.records import Verdict
from pamas.settings import Settings, load_settings
from pamas.stream.connection import connection

ANSWERS = {"d": "deceptive", "t": "truthful"}


def keep_latest(latest: dict[str, Verdict], post_id: str, value: bytes | None) -> None:
    if value is None:  # a tombstone: the author was erased
        latest.pop(post_id, None)
        return
    verdict = json.loads(value)
    if post_id not in latest or verdict["revision"] > latest[post_id]["revision"]:
        latest[post_id] = verdict


async def standing_flags(settings: Settings) -> list[Verdict]:
    latest: dict[str, Verdict] = {}
    async with AIOKafkaConsumer(
        settings.topics.flagged,
        **connection(settings),
        auto_offset_reset="earliest",
        isolation_level="read_committed",  # or aborted verdicts show too
    ) as consumer:
        for partition, end in (await consumer.end_offsets(list(consumer.assignment()))).items():
            while await consumer.position(partition) < end:
                for record in (await consumer.getmany(partition, timeout_ms=200)).get(
                    partition, []
                ):
                    keep_latest(latest, record.key.decode(), record.value)
    return [verdict for _, verdict in sorted(latest.items()) if verdict["action"] == "flag"]


def questions(flags: list[Verdict]) -> dict[tuple[str, str], str]:
    """The explanation of each thing to label, by the label's field for it and its id."""
    asked = {}
    for verdict in flags:
        if verdict["cause"] == "campaign":  # one question for all its posts
            asked["campaign_id", verdict["campaign_id"]] = verdict["explanation"]
        else:
            asked["post_id", verdict["post_id"]] = verdict["explanation"]
    return asked


async def main() -> None:
    settings = load_settings()
    async with AIOKafkaProducer(**connection(settings), enable_idempotence=True) as producer:
        for (field, name), explanation in questions(await standing_flags(settings)).items():
            # !r keeps a post's control codes off the terminal.
            print(f"{name!r}: {explanation!r}")
            answer = input("[d]eceptive, [t]ruthful, or Enter to skip: ").strip().lower()
            if answer in ANSWERS:
                label = {field: name, "label": ANSWERS[answer], "source": "example"}
                value = json.dumps(label).encode()
                await producer.send_and_wait(settings.topics.labels, value, name.encode())


if __name__ == "__main__":
    asyncio.run(main())
