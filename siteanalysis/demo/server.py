"""Serve the demo site over HTTP/1.1 on loopback."""

import contextlib
import functools
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from typing import Any

from siteanalysis.demo.responses import Website

VERSIONS = (1, 2)

_lock = threading.Lock()


def demo_site(version: int = 1) -> str:
    """Serve the bundled example site on 127.0.0.1 and return its URL, which ends in a slash.

    The first call starts a server that lasts as long as the process. Later calls return the same URL and choose what
    it shows: version 1, or version 2, which is the same site after some edits.
    """
    if version not in VERSIONS:
        raise ValueError(f"The demo site has no version {version!r}. Pass version=1, or version=2 for the edited site.")
    with _lock:
        server = _running_server()
        server.website = _website(server.origin, version)
    return f"{server.origin}/"


# Not http.server's own class, which looks up the machine's name in DNS when it binds and can stall for seconds.
class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256  # with the default of 5, a burst of connections waits a second for a resent SYN

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_address[1]}"
        self.website = _website(self.origin, 1)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # otherwise each body waits 40 ms for the acknowledgement of its headers

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a crawler may hang up at any point
            super().handle()

    def do_GET(self) -> None:
        response = self.server.website.respond(self.path.partition("?")[0])
        unchanged = response.status == 200 and self._client_has(response.etag)
        self.send_response(304 if unchanged else response.status)
        if response.status == 200:
            self.send_header("ETag", response.etag)
        if response.location:
            self.send_header("Location", response.location)
        if not unchanged:
            self.send_header("Content-Type", response.content_type)
            self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        if not unchanged and self.command != "HEAD":
            self.wfile.write(response.body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the request log out of the notebook."""

    def _client_has(self, etag: str) -> bool:
        known = self.headers.get("If-None-Match", "")
        return known == "*" or etag in known


_website = functools.cache(Website)


@functools.cache
def _running_server() -> _Server:
    server = _Server()
    threading.Thread(target=server.serve_forever, name="siteanalysis-demo", daemon=True).start()
    return server
