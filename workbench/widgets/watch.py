"""The dashboard as a web page, served on loopback only."""

import json
import secrets
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from workbench.domain.errors import StoreError, WorkbenchError
from workbench.store.journal import request_stop
from workbench.store.record import Record
from workbench.views.html import TEMPLATES, Html, ui
from workbench.views.progress import Panels, activity
from workbench.views.result import result_html
from workbench.views.style import inline

_FILES = {
    "": ("watch.html", "text/html"),
    "watch.js": ("watch.js", "text/javascript"),
    "style.css": ("style.css", "text/css"),
}
_POLICY = "default-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


class WatchServer(ThreadingHTTPServer):
    """Its address holds a secret, so that other users and other pages on this machine cannot read or stop the run."""

    def __init__(self, folder: Path, port: int = 0) -> None:
        self.panels, self.prefix = Panels(Record(folder)), f"/{secrets.token_urlsafe(16)}/"
        self._drawing = threading.Lock()
        self._result: tuple[object, Html] = (None, Html())
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise WorkbenchError(f"Cannot serve on port {port}: {error.strerror}. Choose another.") from None
        self.url = f"http://127.0.0.1:{self.server_port}{self.prefix}"

    def view(self) -> dict[str, object]:
        with self._drawing:
            panels, record = self.panels, self.panels.record
            try:
                panels.update()
            except StoreError as error:
                panels.headline = ui.note(str(error), status="failed")
            status = panels.status
            ended = None
            if record.outcome and not status.live:
                ended = (record.outcome, record.promotion, set(record.saved))
            if ended != self._result[0]:
                self._result = (ended, result_html(record) if ended else Html())
            parts = {"headline": panels.headline, "result": self._result[1], "history": panels.history}
            return {
                "title": f"{record.name}: {activity(status)}",
                "live": status.live,
                "stopping": status.state == "stopping",
                "parts": {name: inline(part.markup) for name, part in parts.items()},
            }


class _Handler(BaseHTTPRequestHandler):
    server: WatchServer

    def do_GET(self) -> None:
        route = self._route()
        if route == "view":
            self._send(json.dumps(self.server.view()).encode(), "application/json")
        elif route in _FILES:
            name, kind = _FILES[route]
            self._send((TEMPLATES / name).read_bytes(), kind)
        else:
            self.send_error(HTTPStatus.NOT_FOUND, "Open the whole address that workbench watch printed")

    def do_POST(self) -> None:
        if self._route() != "stop":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        request_stop(self.server.panels.record.folder)
        self._send(b"{}", "application/json")

    def log_message(self, format: str, *args: object) -> None:
        """The page asks every second, which would flood the terminal."""

    def _route(self) -> str | None:
        prefix = self.server.prefix
        known = secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode())
        return self.path[len(prefix) :] if known else None

    def _send(self, body: bytes, kind: str) -> None:
        with suppress(ConnectionError):  # the tab was closed
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Security-Policy", _POLICY)
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)
