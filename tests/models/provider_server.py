"""A loopback mock of the provider APIs. `build_settings` returns settings whose `base_url` points to it."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from email import message_from_bytes
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import log
from threading import Event, Thread

from broker.models.settings import PROVIDERS, JudgeSettings

JEV = "typesafe:jev-latest"
ROUTED_JEV = "openrouter:typesafe/jev-1.16"
CLAUDE = "anthropic:claude-haiku-4-5"
GPT = "openai:gpt-5-mini"
PATHS = {"/v1/systemone", "/v1/messages", "/v1/chat/completions"}
HANG = object()


@dataclass
class Request:
    path: str
    headers: Message
    body: dict
    files: list[bytes]


@dataclass
class Response:
    body: dict | str
    status: int = 200
    headers: dict = field(default_factory=dict)


class ProviderServer:
    """Use `queue_replies`, or set `respond` to a request handler. Received requests are in `requests`."""

    def __init__(self):
        self.requests: list[Request] = []
        self.respond: Callable = lambda request: self._queue.pop(0) if self._queue else build_error_response(500)
        self._queue = []
        self._closing = Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.provider = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def queue_replies(self, *replies):
        self._queue.extend(replies)

    def build_environment(self):
        """Return an environment with every provider's API key set and its base URL pointing to this server."""
        urls = {f"{name.upper()}_BASE_URL": self.url for name in PROVIDERS}
        return os.environ | urls | {provider.key_env: "a-key-lying-about" for provider in PROVIDERS.values()}

    def build_settings(self, model, **overrides):
        base_url = self.url + ("/v1" if model.startswith(("openai:", "openrouter:")) else "")
        return JudgeSettings(**{"model": model, "base_url": base_url, "retries": 0, **overrides})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider = self.server.provider
        parts = [self.rfile.read(int(self.headers["Content-Length"]))]
        if self.headers.get_content_maintype() == "multipart":
            form = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + parts[0])
            parts = [part.get_payload(decode=True) for part in form.get_payload()]
        request = Request(self.path.partition("?")[0], self.headers, json.loads(parts[0]), parts[1:])
        provider.requests.append(request)
        reply = provider.respond(request) if request.path in PATHS else build_error_response(404)
        if reply is HANG:
            provider._closing.wait()
            return
        reply = reply if isinstance(reply, Response) else Response(reply)
        is_json = isinstance(reply.body, dict)
        body = (json.dumps(reply.body) if is_json else reply.body).encode()
        self.send_response(reply.status)
        content_type = "application/json" if is_json else "text/html"
        for name, value in {"Content-Type": content_type, "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def build_error_response(status, message="It went wrong."):
    body = {"type": "error", "error": {"type": "api_error", "message": message}}
    return Response(body, status, {"retry-after-ms": "1"})


def build_jev_reply(answer):
    return {"model": "jev-1.16.0", "usage": {"input_tokens": 1000, "output_tokens": 1}, "answers": {"verdict": answer}}


def build_jev_choice(passes, fails, not_applicable=0.0):
    probabilities = {"pass": passes, "fail": fails, "not_applicable": not_applicable}
    choice = max(probabilities, key=probabilities.get)
    return build_jev_reply({"type": "choice", "choice": choice, "confidence": 0.5, "probabilities": probabilities})


def build_verdict(label, passes, fails, not_applicable=0):
    """Return a chat model's structured output as a judge."""
    return {"verdict": label, "pass_percent": passes, "fail_percent": fails, "not_applicable_percent": not_applicable}


def _serialize_content(content):
    return content if isinstance(content, str) else json.dumps(content)


def build_anthropic_message(content=None, *, stop_reason="end_turn", before=(), iterations=None):
    """Return an Anthropic reply. `content` is text or a JSON value; `before` holds the preceding blocks."""
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-haiku-4-5-20251001",
        "content": [*before, *([] if content is None else [{"type": "text", "text": _serialize_content(content)}])],
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "usage": {"input_tokens": 1000, "output_tokens": 100, "iterations": iterations},
    }


def build_iteration(input_tokens, output_tokens, advisor=None):
    kind = {"type": "advisor_message", "model": advisor} if advisor else {"type": "message"}
    cache = {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    return {**kind, **cache, "input_tokens": input_tokens, "output_tokens": output_tokens}


ADVISOR_CALL = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "advisor", "input": {}}


def build_advisor_result(content):
    return {"type": "advisor_tool_result", "tool_use_id": "srvtoolu_1", "content": content}


def build_completion(content, *, finish_reason="stop", refusal=None, tokens=None, model="gpt-5-mini-2025-08-07"):
    """Return an OpenAI-compatible reply. `tokens` is a list of (token, {candidate: probability})."""
    logprobs = tokens and {
        "content": [
            {
                "token": token,
                "logprob": log(candidates.get(token, 1)),
                "top_logprobs": [{"token": candidate, "logprob": log(p)} for candidate, p in candidates.items()],
            }
            for token, candidates in tokens
        ]
    }
    reply = {
        "role": "assistant",
        "content": None if content is None else _serialize_content(content),
        "refusal": refusal,
    }
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "finish_reason": finish_reason, "message": reply, "logprobs": logprobs}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
    }
