"""Decodes records that are framed for a Confluent-compatible Schema Registry."""

import ssl
import time
from collections.abc import Iterable, Sequence
from decimal import Decimal
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import quote
from uuid import UUID

import fastavro
import httpx
import orjson

from pamas.errors import BadRecordError, PamasError
from pamas.feeds.framing import Frame, OutageError
from pamas.feeds.parsing import MAX_RECORD_BYTES
from pamas.settings.feeds import Registry

# The registry's codes for a subject, a version and a schema that it does not have.
_NOT_FOUND = (40401, 40402, 40403)
_RETRY_UNKNOWN_SECONDS = 60
_MOST_SCHEMAS = 20_000
_MOST_REFERENCES = 200


class _Schema(NamedTuple):
    avro: Any = None
    # Why its records cannot be read, and when to ask again.
    refusal: str | None = None
    expires: float = float("inf")


class Schemas:
    def __init__(self, settings: Registry) -> None:
        self._settings = settings
        self._url = str(settings.url).rstrip("/")
        self._known: dict[int | UUID, _Schema] = {}
        try:
            self._trust = ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            raise PamasError(f"cannot use registry.ca_file {settings.ca_file}: {error}") from None

    def fetch(self, keys: Iterable[int | UUID]) -> None:
        if len(self._known) > _MOST_SCHEMAS:
            self._known = {key: each for key, each in self._known.items() if not each.refusal}
        now = time.monotonic()
        wanted = {key for key in keys if key not in self._known or self._known[key].expires < now}
        if wanted:
            with self._client() as client:
                for key in wanted:
                    try:
                        self._known[key] = self._download(client, key)
                    except BadRecordError as error:
                        refusal = f"schema {key} {error}"
                        self._known[key] = _Schema(None, refusal, now + _RETRY_UNKNOWN_SECONDS)

    def as_json(self, frame: Frame) -> bytes:
        if frame.schema not in self._known:
            self.fetch([frame.schema])
        schema = self._known[frame.schema]
        if schema.refusal:
            raise BadRecordError(schema.refusal)
        if schema.avro is None or len(frame.body) > MAX_RECORD_BYTES:
            return frame.body
        stream = BytesIO(frame.body)
        try:
            value = fastavro.schemaless_reader(stream, schema.avro, None)
            if stream.read(1):
                raise ValueError("bytes are left over")
            return orjson.dumps(value, default=_plain)
        except Exception as error:  # fastavro has no error of its own for bad data
            cause = str(error)[:100] or type(error).__name__
            raise BadRecordError(f"not Avro of schema {frame.schema}: {cause}") from None

    def _client(self) -> httpx.Client:
        settings, auth, headers = self._settings, None, {}
        if settings.username and settings.password:
            auth = settings.username, settings.password.get_secret_value()
        if settings.token:
            headers["Authorization"] = f"Bearer {settings.token.get_secret_value().strip()}"
        return httpx.Client(
            auth=auth, headers=headers, timeout=settings.timeout_seconds, verify=self._trust
        )

    def _download(self, client: httpx.Client, key: int | UUID) -> _Schema:
        entry = self._get(client, f"schemas/{'ids' if isinstance(key, int) else 'guids'}/{key}")
        kind = entry.get("schemaType") or "AVRO"
        if kind == "JSON":
            return _Schema()
        if kind != "AVRO":
            raise BadRecordError(f"is {str(kind).title()}, which is not read: use Avro or JSON")
        named: dict[str, Any] = {}
        try:
            self._define(client, entry.get("references") or [], named, set())
            return _Schema(fastavro.parse_schema(orjson.loads(entry["schema"]), named))
        except (OutageError, BadRecordError):
            raise
        except Exception as error:
            raise BadRecordError(f"is not valid Avro: {str(error)[:100]}") from None

    def _define(
        self, client: httpx.Client, references: Sequence[Any], named: dict[str, Any], seen: set[str]
    ) -> None:
        """Add the types that a schema refers to, each after those that it refers to itself."""
        for reference in references:
            subject, version = quote(reference["subject"], ""), int(reference["version"])
            path = f"subjects/{subject}/versions/{version}"
            if path not in seen and len(seen) < _MOST_REFERENCES:
                seen.add(path)
                entry = self._get(client, f"{path}?deleted=true")
                self._define(client, entry.get("references") or [], named, seen)
                fastavro.parse_schema(orjson.loads(entry["schema"]), named)

    def _get(self, client: httpx.Client, path: str) -> dict[str, Any]:
        place = f"the schema registry at {self._url}"
        try:
            response = client.get(f"{self._url}/{path}")
        except httpx.LocalProtocolError:  # whose message would show the token
            raise OutageError(f"cannot ask {place}: check registry.token") from None
        except httpx.HTTPError as error:
            raise OutageError(f"cannot reach {place}: {error or 'no answer'}") from None
        if response.status_code in (401, 403):
            raise OutageError(
                f"{place} refuses the credentials (HTTP {response.status_code}): "
                "check registry.username and registry.password, or registry.token"
            )
        try:
            body = dict(response.json())
        except (ValueError, TypeError):
            body = {}
        if response.status_code == 200 and "schema" in body:
            return body
        # Any other 404 comes from a wrong address, which is no fault of the record.
        if response.status_code == 404 and body.get("error_code") in _NOT_FOUND:
            what = "is" if path.startswith("schemas") else "refers to a schema that is"
            raise BadRecordError(f"{what} not in the registry")
        raise OutageError(f"{place} gave no schema (HTTP {response.status_code}) for /{path}")


def _plain(value: object) -> object:
    if isinstance(value, Decimal):
        return str(int(value)) if value == value.to_integral_value() else float(value)
    return value.hex() if isinstance(value, bytes) else str(value)
