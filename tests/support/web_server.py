"""A scripted web server on loopback. `script(request)` returns the `Reply` to send."""

import json
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tests.support.chat_server import ChatServer, Handler, serving


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: object


class _WebHandler(Handler):
    def do_GET(self):  # noqa: N802
        self.do_POST()

    def describe(self, headers, data):
        parts = urlsplit(self.path)
        query = dict(parse_qsl(parts.query))
        return Request(self.command, parts.path, query, headers, json.loads(data or "null"))


def web_server(script):
    return serving(ChatServer(script, _WebHandler, path=""))
