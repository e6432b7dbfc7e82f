"""Tiny websites over real HTTP on loopback."""

import socket
import sys
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str | None = "text/html; charset=utf-8"


def page(*hrefs, title="A page", body="", head=""):
    """HTML with a link to each of `hrefs`."""
    links = " ".join(f'<a href="{href}">{href}</a>' for href in hrefs)
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body} {links}</body></html>"


def redirect(location, status=301):
    return Reply(status=status, headers={"Location": location})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers))
        routes = server.routes
        reply = routes(self) if callable(routes) else routes.get(self.path)
        if callable(reply):
            reply = reply(self)
        if reply is ...:  # the route wrote to the socket itself
            self.close_connection = True
            return
        if not isinstance(reply, Reply):
            reply = Reply("Not found", 404) if reply is None else Reply(reply)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        headers = {"Content-Type": reply.type, "Content-Length": len(body), **reply.headers}
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    """Serves `routes`: a dict from path and query to a reply, or a function of the request handler.

    A reply is HTML, a `Reply`, None for 404, or (in a dict) a function of the handler that gives one.
    """

    request_queue_size = socket.SOMAXCONN
    block_on_close = False

    def __init__(self, routes):
        super().__init__(("127.0.0.1", 0), Handler)
        self.routes = routes
        self.requests = []
        self.host = f"127.0.0.1:{self.server_port}"
        self.origin = f"http://{self.host}"
        self.url = f"{self.origin}/"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def paths(self):
        """What was requested so far."""
        return [path for path, _ in self.requests]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # a client that hangs up is no fault
            super().handle_error(request, client_address)

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def slow(reply, seconds):
    """A route that answers after a while."""
    return lambda request: time.sleep(seconds) or reply


def by_path(site, column=None):
    """The rows of `site.pages`, or one column of them, by path and query."""
    rows = {"/" + row["url"].split("/", 3)[3]: row for row in site.pages.iter_rows(named=True)}
    return {path: row[column] for path, row in rows.items()} if column else rows


def stable(pages):
    """`pages` without what may differ between two crawls of the same site."""
    return pages.drop("response_ms", "retries")


def with_etags(routes):
    """Routes whose HTML carries an ETag, and answers 304 to it."""

    def answer(request):
        reply = routes.get(request.path)
        reply = reply(request) if callable(reply) else reply
        if not isinstance(reply, str):
            return reply
        etag = f'"{zlib.crc32(reply.encode())}"'
        return Reply("", 304) if request.headers["If-None-Match"] == etag else Reply(reply, headers={"ETag": etag})

    return answer
