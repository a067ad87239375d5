"""An OpenAI-compatible endpoint on loopback."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import scripted


@dataclass
class Refusal:
    status: int | None  # None hangs up
    message: str = "Refused."
    code: str = "error"
    headers: dict = field(default_factory=dict)


def scripted_answer(request):
    return scripted.reply(request["messages"], request.get("response_format", {}).get("json_schema", {}).get("schema"))


class LoopbackServer(ThreadingHTTPServer):
    """`answer(request)` returns text, a Refusal, or a message's fields with an optional finish_reason and usage."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, answer=scripted_answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.paths = [], []

    def model(self, name="scripted", **options):
        return {"model": f"openai/{name}", "api_base": self.url, **options}

    def respond(self, path, request):
        """The status, body and headers."""
        answer = self.answer(request)
        if isinstance(answer, Refusal):
            return answer.status, {"error": {"message": answer.message, "code": answer.code}}, answer.headers
        return 200, completion(request, {"content": answer} if isinstance(answer, str) else dict(answer)), {}

    def handle_error(self, request, client_address):
        """Clients are stopped in mid-call on purpose."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request["headers"] = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(request)
        self.server.paths.append(self.path)
        status, payload, headers = self.server.respond(self.path, request)
        if status is None:
            self.close_connection = True
        else:
            self.send(status, payload, headers)

    def send(self, status, payload, headers=None):
        body = json.dumps(payload).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def completion(request, message):
    usage = message.pop("usage", {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110})
    choice = {
        "index": 0,
        "finish_reason": message.pop("finish_reason", "stop"),
        "message": {"role": "assistant", **message},
    }
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [choice],
        "usage": usage,
    }
