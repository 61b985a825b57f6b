"""A scripted model on loopback, which speaks Anthropic's API at `url` and OpenAI's at `url + "/v1"`."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from supervisor.kernel import ModelError, Response, Text

_STATUSES = {"rate_limited": 429, "overloaded": 529, "auth": 401, "invalid_request": 400}


@dataclass
class Failure:
    status: int
    message: str = "scripted failure"
    headers: dict[str, str] = field(default_factory=dict)
    code: str | None = None


class ModelServer:
    """`respond(body)` returns a Response, a Failure or ModelError, or a dict to send as it is."""

    def __init__(self, respond: Callable[[dict], Response | Failure | ModelError | dict]):
        self.respond, self.requests, self.headers = respond, [], []

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.script = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        script, body = self.server.script, json.loads(self.rfile.read(int(self.headers["content-length"])))
        script.requests.append(body)
        script.headers.append(self.headers)
        answer = script.respond(body)
        if isinstance(answer, ModelError):
            if answer.kind == "transport":
                return
            headers = {} if answer.retry_after is None else {"retry-after": str(answer.retry_after)}
            answer = Failure(answer.status or _STATUSES.get(answer.kind, 500), str(answer), headers)
        if isinstance(answer, Failure):
            error = {"type": "api_error", "message": answer.message, "code": answer.code}
            self._send(answer.status, {"type": "error", "error": error}, answer.headers)
        elif isinstance(answer, Response):
            self._send(200, (_openai if self.path.endswith("/chat/completions") else _anthropic)(answer, body), {})
        else:
            self._send(200, answer, {})

    def _send(self, status, body, headers):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"content-type": "application/json", "content-length": len(data)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        """Keeps standard error quiet."""


def _anthropic(response, body):
    content = [
        {"type": "text", "text": block.text}
        if isinstance(block, Text)
        else {"type": "tool_use", "id": block.id, "name": block.name, "input": block.arguments}
        for block in response.content
    ]
    stop = {"end": "end_turn", "length": "max_tokens", "content_filter": "refusal"}.get(response.stop, response.stop)
    usage = {"input_tokens": response.usage.input_tokens, "output_tokens": response.usage.output_tokens}
    usage["output_tokens_details"] = {"thinking_tokens": response.usage.thinking_tokens}
    envelope = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
    return envelope | {"content": content, "stop_reason": stop, "usage": usage}


def _openai(response, body):
    finish = {"end": "stop", "refusal": "stop", "tool_use": "tool_calls"}.get(response.stop, response.stop)
    if response.stop == "refusal":
        message = {"content": None, "refusal": response.text or "No."}
    elif "response_format" in body:
        calls = [{"name": call.name, "arguments": call.arguments} for call in response.calls]
        message = {"content": json.dumps(calls[0] if calls else {"answer": response.text})}
        finish = finish.replace("tool_calls", "stop")
    else:
        message = {"content": response.text or None, "tool_calls": [_openai_call(c) for c in response.calls] or None}
    usage = {"prompt_tokens": response.usage.input_tokens, "completion_tokens": response.usage.output_tokens}
    usage["completion_tokens_details"] = {"reasoning_tokens": response.usage.thinking_tokens}
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant"} | message}
    return {"id": "chat_1", "object": "chat.completion", "model": body["model"], "choices": [choice], "usage": usage}


def _openai_call(call):
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
