"""A scripted server of chat completions on loopback, which fails as the real ones do.

`chat_server(script)` calls `script(request)` for each request, and sends the `Reply` it returns.
"""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS = 100


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def user(self):
        return self.body["messages"][-1]["content"]

    @property
    def verdicts(self):
        """The words for yes and no, or None if a remark is wanted."""
        fields = self.body["response_format"]["json_schema"]["schema"]["properties"]
        return fields["verdict"]["enum"] if "verdict" in fields else None


@dataclass(frozen=True)
class Reply:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content} | message}
    usage = {"prompt_tokens": TOKENS - 20, "completion_tokens": 20, "total_tokens": TOKENS}
    return Reply({"choices": [choice | {"finish_reason": finish_reason}], "usage": usage})


def answer(request, yes, confidence=90, reason="The details point that way."):
    """A well-formed reply to any request: a verdict, or a remark that holds `reason`."""
    if request.verdicts is None:
        return completion(json.dumps({"text": reason}))
    verdict = request.verdicts[0 if yes else 1]
    return completion(json.dumps({"reason": reason, "verdict": verdict, "confidence": confidence}))


def always(yes, **details):
    return lambda request: answer(request, yes, **details)


def error(status, message, kind=None, code=None, headers=None):
    return Reply({"error": {"message": message, "type": kind, "code": code}}, status, headers or {})


# No answer until the server stops, and a connection that is closed without one.
HANG, DROP = Reply(status=-1), Reply(status=-2)
LOADING = error(503, "Loading model", "unavailable_error", 503)
BAD_KEY = error(401, "Invalid API Key", "authentication_error", 401)
RATE_LIMITED = error(429, "Rate limit reached", "requests", "rate_limit_exceeded")
NO_QUOTA = error(429, "You exceeded your quota", "insufficient_quota", "insufficient_quota")
NO_MODEL = error(404, "model not found, try pulling it first", "api_error")
CUT_OFF = completion('{"reason": "The post', "length")
REFUSAL = completion(None, refusal="I cannot help with that.")
OVERFLOWS = {
    "llama.cpp": error(400, "request (3031 tokens) is too long", "exceed_context_size_error", 400),
    "vllm": Reply({"message": "This model's maximum context length is 2048", "code": 400}, 400),
    "openai": error(400, "Too long", "invalid_request_error", "context_length_exceeded"),
}


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, script, handler, path):
        super().__init__(("127.0.0.1", 0), handler)
        self.script = script
        self.requests = []
        self.stopping = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}{path}"


class Handler(BaseHTTPRequestHandler):
    def describe(self, headers, data):
        return Request(self.path, headers, json.loads(data))

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = self.describe(headers, sent)
        self.server.requests.append(request)
        reply = self.server.script(request)
        if reply is HANG:
            self.server.stopping.wait()
        if reply.status < 0:
            return
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(data)} | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


def chat_server(script=None):
    """Yields a server with a `url`, the `requests` so far, and a `script` that can be replaced."""
    return serving(ChatServer(script or always(True), Handler, path="/v1"))


@contextmanager
def serving(server):
    with server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
            thread.join()
