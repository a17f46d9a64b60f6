"""One request to a server of chat completions: llama.cpp, vLLM, Ollama or OpenAI."""

import asyncio
import re
import time
from base64 import b64encode
from collections import defaultdict
from typing import Any, NamedTuple

import httpx
import msgspec

from pamas.http import capped_body, new_client, retry_after
from pamas.images.fetching import Image
from pamas.review.methods.records import Failure
from pamas.review.methods.replies import Shape
from pamas.settings.review import SHORTEST_SECRET, Endpoint, MethodOptions

_MOST_BYTES = 2_000_000
# A larger count is a server's bug, and might not fit in the saved budget.
_MOST_TOKENS = 100_000_000
_CONNECT_SECONDS = 10
_OVERFLOW = re.compile(r"exceed_context_size|context_length_exceeded|context (length|size|window)")
_NOT_TAKEN = re.compile(r"unsupported|not supported|not permitted")
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


class Completion(NamedTuple):
    content: str = ""
    failure: Failure | None = None
    # None if the server may have done work that it did not report.
    tokens: int | None = 0
    retry_after: float | None = None


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None

    @property
    def tokens(self) -> int | None:
        parts = (self.prompt_tokens or 0) + (self.completion_tokens or 0)
        total = max(self.total_tokens or 0, parts)
        return total if 0 < total <= _MOST_TOKENS else None


class _Body(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class Chat:
    def __init__(self, options: MethodOptions) -> None:
        self.options = options
        # Connecting gets less, so that a dead host is not taken for a model at work.
        connect = min(_CONNECT_SECONDS, options.timeout_seconds / 2)
        self._client = new_client(options.trust_environment, connect)
        self._unsupported: dict[Endpoint, set[str]] = defaultdict(set)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def complete(
        self,
        endpoint: Endpoint,
        system: str,
        user: str,
        shape: Shape[Any],
        image: Image | None = None,
    ) -> Completion:
        """Of an error's body only its kind is kept, since servers quote keys there."""
        unsupported = frozenset(self._unsupported[endpoint])
        # Ollama reads only the older name, and OpenAI's reasoning models only the newer.
        cap = "max_completion_tokens" if "max_tokens" in unsupported else "max_tokens"
        content: str | list[dict[str, Any]] = user
        if image is not None:
            url = f"data:{image.media_type};base64,{b64encode(image.data).decode()}"
            picture = {"type": "image_url", "image_url": {"url": url}}
            content = [{"type": "text", "text": user}, picture]
        request: dict[str, Any] = {
            "model": endpoint.model,
            "messages": [
                {"role": "system", "content": system},
                {"role": "user", "content": content},
            ],
            "response_format": shape.response_format(without=unsupported),
            cap: self.options.reply_tokens,
        }
        if "temperature" not in unsupported:
            request["temperature"] = self.options.temperature
        try:
            async with asyncio.timeout(self.options.timeout_seconds):
                response, body = await self._post(endpoint, request)
        except TimeoutError:
            return Completion(failure=Failure.TIMEOUT, tokens=None)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL):
            return Completion(failure=Failure.UNREACHABLE)
        except httpx.HTTPError:
            return Completion(failure=Failure.UNREACHABLE, tokens=None)
        if response.is_success:
            return _read(body, endpoint)
        complaint = body.decode(errors="replace").lower()
        if response.status_code == 400 and _NOT_TAKEN.search(complaint):
            for name in ("max_tokens", "temperature", "maxLength", "maxItems", "pattern"):
                if name.lower() in complaint and name not in unsupported:
                    self._unsupported[endpoint].add(name)
                    return Completion(failure=Failure.PARAMETER)
        failure = _failure(response.status_code, complaint)
        return Completion(failure=failure, retry_after=retry_after(response.headers, time.time()))

    async def _post(
        self, endpoint: Endpoint, request: dict[str, Any]
    ) -> tuple[httpx.Response, bytes]:
        url, key = f"{endpoint.url}/chat/completions", endpoint.key
        headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        async with self._client.stream("POST", url, json=request, headers=headers) as response:
            return response, await capped_body(response, _MOST_BYTES) or b""


def _failure(status: int, complaint: str) -> Failure:
    if status == 429:
        return Failure.QUOTA if "insufficient_quota" in complaint else Failure.RATE_LIMITED
    if status in (408, 409) or status >= 500:
        return Failure.UNAVAILABLE
    if status in (401, 403):
        return Failure.UNAUTHORISED
    if status == 402:
        return Failure.QUOTA
    if status in (404, 405):
        return Failure.NOT_FOUND
    if status < 400:
        return Failure.REDIRECTED
    return Failure.OVERFLOW if status == 413 or _OVERFLOW.search(complaint) else Failure.REJECTED


def _read(body: bytes, endpoint: Endpoint) -> Completion:
    try:
        reply = msgspec.json.decode(body, type=_Body)
        choice = reply.choices[0]
    except (msgspec.DecodeError, ValueError, IndexError, RecursionError):
        return Completion(failure=Failure.INVALID, tokens=None)
    tokens = reply.usage.tokens if reply.usage else None
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return Completion(failure=Failure.REFUSED, tokens=tokens)
    if choice.finish_reason == "length":
        return Completion(failure=Failure.CUT_OFF, tokens=tokens)
    content = _without_wrapping(choice.message.content or "")
    if endpoint.key and len(key := endpoint.key.get_secret_value()) >= SHORTEST_SECRET:
        content = content.replace(key, "(key)")
    return Completion(content, tokens=tokens)


def _without_wrapping(content: str) -> str:
    """Some templates open the think tag themselves, so only its end is looked for."""
    content = content.strip()
    if not content.startswith("{"):
        content = content.split("</think>", 1)[-1].strip()
    fenced = _FENCED.fullmatch(content)
    return fenced[1].strip() if fenced else content
