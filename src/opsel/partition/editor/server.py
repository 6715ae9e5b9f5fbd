"""Serves the editor to this machine's browser, and to no other page or host."""

from __future__ import annotations

import json
import os
import secrets
import socketserver
import sys
import threading
import zlib
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from opsel.errors import OpselError
from opsel.files import limits
from opsel.partition.editor.payloads import Json
from opsel.partition.editor.workspace import ChangedOnDiskError, Workspace

REQUEST_BYTES = 32 * limits.MIB
"""This leaves room for the largest .part file in base64, and a selection."""

_HOST = "127.0.0.1"
# These ports are assigned to no service, and Linux does not hand them to outgoing connections.
_USUAL_PORTS = range(61000, 65536)
_STATIC = Path(__file__).with_name("static")
# `mimetypes` is no use here: on Windows it takes whatever the registry says for .js.
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class EditorServer(socketserver.ThreadingTCPServer):
    """Serves one workspace at `url`. Port 0 means any free port."""

    daemon_threads = True
    request_queue_size = 64
    # On Windows this option would let another program bind the same port.
    allow_reuse_address = os.name != "nt"

    def __init__(self, workspace: Workspace, port: int = 0) -> None:
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError as error:
            raise OpselError(
                f"cannot listen on port {port}: {error.strerror or error}",
                hint="Choose another with --port, or leave it out.",
            ) from None
        port = self.server_address[1]
        self.workspace = workspace
        self.token = secrets.token_urlsafe(24)
        self.url = f"http://{_HOST}:{port}/{self.token}/"
        self.hosts = [name if port == 80 else f"{name}:{port}" for name in (_HOST, "localhost")]
        self.files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _TYPES}

    @classmethod
    def on_usual_port(cls, workspace: Workspace) -> EditorServer:
        """Listen on the same port at each start for one file, or on any if that is taken.

        A browser keeps its storage by port, so the next page then finds the last one's edits.
        """
        number = zlib.crc32(os.fsencode(workspace.real_path))
        try:
            return cls(workspace, _USUAL_PORTS[number % len(_USUAL_PORTS)])
        except OpselError:
            return cls(workspace)

    def open_browser(self) -> None:
        """Open the page without waiting for the browser."""
        import webbrowser

        # A text-mode browser does not return until it is closed.
        threading.Thread(target=webbrowser.open, args=(self.url,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print no traceback when a tab closes in the middle of a request."""
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


class _RefusedError(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Handler(BaseHTTPRequestHandler):
    server: EditorServer
    timeout = 30
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        try:
            self._route(self._admitted_path())
        except _RefusedError as refusal:
            self._send_json({"error": str(refusal)}, refusal.status)
        except ChangedOnDiskError as error:
            self._send_json({"error": str(error)}, HTTPStatus.CONFLICT)
        except OpselError as error:
            self._send_json({"error": str(error)}, HTTPStatus.UNPROCESSABLE_ENTITY)
        except (ValueError, RecursionError) as error:
            self._send_json({"error": f"bad request: {error}"}, HTTPStatus.BAD_REQUEST)

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, because each line would show the token."""

    def _admitted_path(self) -> str:
        """Check the request, and return its path after the token.

        `Host` guards against DNS rebinding, `Origin` against other pages, and the token against
        the machine's other users.
        """
        host = self.headers.get("Host", "")
        if host not in self.server.hosts:
            raise _RefusedError(HTTPStatus.FORBIDDEN, "this server answers only as 127.0.0.1")
        if self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise _RefusedError(HTTPStatus.FORBIDDEN, "other pages may not use this server")
        token, slash, path = self.path.partition("?")[0].removeprefix("/").partition("/")
        if not slash or not secrets.compare_digest(token.encode(), self.server.token.encode()):
            raise _RefusedError(HTTPStatus.FORBIDDEN, "open the whole URL that opsel printed")
        return path or "index.html"

    def _route(self, path: str) -> None:
        workspace = self.server.workspace
        reads = {"model": workspace.model, "open": workspace.open, "stamp": workspace.stamp}
        changes = {
            "edit": workspace.edit,
            "review": workspace.review,
            "compare": workspace.compare,
            "save": workspace.save,
        }
        if self.command == "POST" and path in changes:
            self._send_json(changes[path](self._body()))
        elif self.command == "GET" and path in reads:
            self._send_json(reads[path]())
        elif self.command == "GET" and (file := self.server.files.get(path)):
            self._send(file.read_bytes(), _TYPES[file.suffix], HTTPStatus.OK)
        else:
            raise _RefusedError(HTTPStatus.NOT_FOUND, "there is no such page")

    def _body(self) -> Json:
        if self.headers.get_content_type() != "application/json":
            raise _RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "the request must be JSON")
        length = int(self.headers.get("Content-Length", "0"))
        if not 0 <= length <= REQUEST_BYTES:
            reason = f"the request is over the limit of {REQUEST_BYTES // limits.MIB} MiB"
            raise _RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        body = json.loads(self.rfile.read(length))
        if not isinstance(body, dict):
            raise ValueError("it must be a JSON object")
        return body

    def _send_json(self, value: Json, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(json.dumps(value, separators=(",", ":")).encode(), "application/json", status)

    def _send(self, body: bytes, content_type: str, status: HTTPStatus) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        if content_type == _TYPES[".html"]:
            # The browser would otherwise learn of each script only from the one that imports it.
            scripts = sorted(name for name in self.server.files if name.endswith(".js"))
            self.send_header("Link", ", ".join(f"<{name}>; rel=modulepreload" for name in scripts))
        self.end_headers()
        self.wfile.write(body)
