"""Checks all that a worker needs, and changes nothing."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import uuid4

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient as Admin
from aiokafka.client import AIOKafkaClient, CoordinationType

from pamas.errors import PamasError, suggestion
from pamas.feeds.parsing import MAX_RECORD_BYTES
from pamas.feeds.reader import OutageError
from pamas.feeds.registry import Schemas
from pamas.settings import Security, Settings, Topics
from pamas.settings.feeds import Registry
from pamas.stream import topics
from pamas.stream.connection import connection, probe

_COORDINATOR_SECONDS = 15
_GIB = 1 << 30


class Finding(NamedTuple):
    """A note is worth knowing. A problem stops a worker, or loses data."""

    level: Literal["ok", "note", "problem"]
    subject: str
    detail: str


async def examine(settings: Settings) -> AsyncIterator[Finding]:
    yield _state_folder(settings.state_dir)
    if settings.registry.url:
        yield await asyncio.to_thread(_registry, settings.registry)
    try:
        async with topics.admin_client(settings) as admin:
            yield _security(settings.security)
            brokers = await _brokers(settings)
            for finding in brokers:
                yield finding
            if any(each.level == "problem" and each.subject == "brokers" for each in brokers):
                return
            for check in (_public_topics, _internal_topics):
                async for finding in check(admin, settings):
                    yield finding
            for finding in await _coordinators(settings):
                yield finding
    except PamasError as error:
        yield Finding("problem", "brokers", str(error))


def _state_folder(folder: Path) -> Finding:
    folder = folder.absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    remedy = "set state_dir to a folder that this user can write"
    if not os.path.isdir(nearest):  # noqa: PTH112 - Path.is_dir raises when it is not permitted
        return Finding("problem", "state folder", f"{nearest} is not a folder: {remedy}")
    if not os.access(nearest, os.W_OK | os.X_OK):
        return Finding("problem", "state folder", f"{nearest} cannot be written: {remedy}")
    free = shutil.disk_usage(nearest).free / _GIB
    detail = f"{folder}, with {free:,.1f} GiB free"
    if free < 1:
        return Finding("note", "state folder", f"{detail}: make room, or set state_dir")
    return Finding("ok", "state folder", detail)


def _registry(registry: Registry) -> Finding:
    try:
        # Knowing it and not knowing it are both proper answers.
        Schemas(registry).fetch([1])
    except (OutageError, PamasError) as error:
        return Finding("problem", "schema registry", str(error))
    return Finding("ok", "schema registry", "it answers, and accepts the credentials")


def _security(security: Security) -> Finding:
    parts: list[str] = [security.protocol_in_use]
    if security.uses_sasl:
        parts.append(f"as {security.username} by {security.mechanism}")
    if security.cert_file:
        parts.append("with a client certificate")
    detail = ", ".join(parts)
    if security.uses_sasl and not security.uses_tls:
        return Finding("note", "credentials", f"{detail}; nothing is encrypted: prefer SASL_SSL")
    return Finding("ok", "credentials", detail)


async def _brokers(settings: Settings) -> list[Finding]:
    """Clients leave the bootstrap list for the addresses that the brokers advertise."""
    async with _client(settings) as client:
        brokers = sorted(client.cluster.brokers())
    causes = await asyncio.gather(*(probe(b.host, b.port, settings.security) for b in brokers))
    findings = [
        Finding(
            "problem",
            "brokers",
            f"broker {broker.nodeId} advertises {broker.host}:{broker.port}, which fails from "
            f"here: correct its advertised.listeners, or else {cause}",
        )
        for broker, cause in zip(brokers, causes, strict=True)
        if cause
    ] or [Finding("ok", "brokers", f"{len(brokers)} reached through {settings.brokers}")]
    if (settings.replication or 0) > len(brokers):
        detail = f"{settings.replication} copies need as many brokers: set it to {len(brokers)}"
        findings.append(Finding("problem", "replication", detail))
    return findings


async def _public_topics(admin: Admin, settings: Settings) -> AsyncIterator[Finding]:
    existing = await admin.list_topics()
    for kind, topic in settings.topics:
        if topic in existing:
            is_input = kind in ("posts", "labels")
            yield await _topic(admin, topic, least_bytes=0 if is_input else MAX_RECORD_BYTES)
        elif kind == "posts" and topic != Topics().posts:
            # A worker would create it, and then wait on an empty topic.
            detail = "does not exist, or may not be seen: correct topics.posts, or create it."
            yield Finding("problem", f"topic {topic}", detail + suggestion(topic, existing))
        elif topic:
            yield Finding("note", f"topic {topic}", "does not exist yet; `pamas run` creates it")


async def _internal_topics(admin: Admin, settings: Settings) -> AsyncIterator[Finding]:
    if not await topics.layouts(admin, settings):
        detail = f'none yet for the name "{settings.name}"; `pamas run` creates them'
        yield Finding("note", "internal topics", detail)
        return
    try:
        internal = await topics.in_use(admin, settings)
    except PamasError as error:
        yield Finding("problem", "internal topics", str(error))
        return
    if internal.partitions < settings.partitions:
        remedy = f"`pamas repartition {settings.partitions}` gives it the number that is set"
        detail = f"the state has {internal.partitions} partitions: {remedy}"
        yield Finding("note", "internal topics", detail)
    existing = await admin.list_topics()
    for topic, partitions, policy in (
        (internal.state, internal.partitions, "compact"),
        (internal.hops, internal.partitions, "delete"),
        (internal.model, 1, "compact"),
        (internal.replies, 1, "delete"),
        (internal.writers, 1, "compact"),
    ):
        if topic in existing:
            yield await _topic(admin, topic, topics.MAX_MESSAGE_BYTES, partitions, policy)
        elif topic in (internal.replies, internal.writers):
            yield Finding("note", f"topic {topic}", "does not exist yet; `pamas run` creates it")
        else:
            detail = "is missing beside the state: restore it, or start afresh under another `name`"
            yield Finding("problem", f"topic {topic}", detail)


async def _topic(
    admin: Admin, topic: str, least_bytes: int, least_partitions: int = 1, policy: str | None = None
) -> Finding:
    [described] = await admin.describe_topics([topic])
    partitions, config = described["partitions"], await topics.topic_config(admin, topic)
    limit = await topics.message_limit(admin, topic)
    in_step = min((len(each["isr"]) for each in partitions), default=0)
    copies = min((len(each["replicas"]) for each in partitions), default=0)
    problems = []
    if len(partitions) < least_partitions:
        problems.append(f"has {len(partitions)} partitions: raise that to {least_partitions}")
    if any(each["leader"] < 0 for each in partitions):
        problems.append("has a partition with no leader: start the brokers that hold it")
    elif in_step < min(copies, needed := int(config.get("min.insync.replicas", 1))):
        problems.append(f"has {in_step} of {needed} copies in step: start the brokers that hold it")
    if config and limit < least_bytes:
        problems.append(f"has max.message.bytes={limit}: raise it to {least_bytes} or more")
    if policy and (found := config.get("cleanup.policy", policy)) != policy:
        problems.append(f"has cleanup.policy={found}: set it to {policy}")
    if problems:
        return Finding("problem", f"topic {topic}", "; ".join(problems))
    size = f"partitions: {len(partitions)}; copies: {copies}"
    if not config:
        return Finding("note", f"topic {topic}", f"{size}; grant DescribeConfigs to check the rest")
    return Finding("ok", f"topic {topic}", f"{size}; messages of up to {limit:,} bytes")


async def _coordinators(settings: Settings) -> list[Finding]:
    """Looks them up without beginning a transaction, which would shut a running worker out."""
    # A worker's id has a random end, so permission for a fixed one would prove nothing.
    writer = f"{topics.Internal(settings.name, settings.partitions).state}-{uuid4().hex}"
    async with _client(settings) as client:
        return [
            await _coordinator(client, CoordinationType.TRANSACTION, writer),
            await _coordinator(client, CoordinationType.GROUP, topics.workers_group(settings)),
        ]


async def _coordinator(client: AIOKafkaClient, kind: int, key: str) -> Finding:
    subject, prefix = (
        ("consumer groups", "offsets.topic")
        if kind == CoordinationType.GROUP
        else ("transactions", "transaction.state.log")
    )
    try:
        async with asyncio.timeout(_COORDINATOR_SECONDS):
            while True:
                try:
                    await client.coordinator_lookup(kind, key)
                    return Finding("ok", subject, "their coordinator is available")
                except errors.KafkaError as error:
                    if not error.retriable:
                        remedy = f"allow this user ids that begin with {key.rpartition('-')[0]}"
                        return Finding("problem", subject, f"{type(error).__name__}: {remedy}")
                await asyncio.sleep(0.25)
    except TimeoutError:
        remedy = f"the brokers' {prefix}.replication.factor must not exceed the brokers running"
        return Finding("problem", subject, f"no coordinator is available: {remedy}")


@asynccontextmanager
async def _client(settings: Settings) -> AsyncIterator[AIOKafkaClient]:
    client = AIOKafkaClient(**connection(settings))
    try:
        await client.bootstrap()
        yield client
    finally:
        await client.close()
