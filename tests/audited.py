"""A small site with nothing wrong with it, in which the audit's tests plant faults."""

import random
import socket
import ssl
from dataclasses import replace

import polars as pl
from serving import Reply, Server

import siteanalysis as sa
from siteanalysis.frames.capture import Capture

VIEWPORT = '<meta name="viewport" content="width=device-width">'
PUBLIC = "http://www.example.com"


def prose(seed, words=80):
    """Text that shares nothing with that of another seed."""
    letters = random.Random(seed)
    return " ".join("".join(letters.choices("aeioubdfgklmnprst", k=6)) for _ in range(words))


def link(href, text=None, rel=""):
    return f'<a href="{href}" rel="{rel}">{f"Go to {href}" if text is None else text}</a>'


def canonical(href):
    return f'<link rel="canonical" href="{href}">'


def robots(content):
    return f'<meta name="robots" content="{content}">'


def alternates(**hrefs):
    codes = {code.replace("_", "-"): href for code, href in hrefs.items()}
    return "".join(f'<link rel="alternate" hreflang="{code}" href="{href}">' for code, href in codes.items())


def json_ld(text):
    return f'<script type="application/ld+json">{text}</script>'


def doc(name, *hrefs, body="", head="", **parts):
    """A faultless page. `parts` replaces its title, description, h1, text, lang, viewport or footer."""
    parts = {
        "title": f"All about {name}",
        "description": f"What there is to know about {name}, in one place.",
        "h1": f"About {name}",
        "text": prose(name),
        "lang": "en",
        "viewport": VIEWPORT,
        "footer": link("/", "Home"),
    } | parts
    forms = {
        "title": "<title>{}</title>",
        "description": '<meta name="description" content="{}">',
        "h1": "<h1>{}</h1>",
        "lang": ' lang="{}"',
    }
    p = {key: "" if value is None else forms.get(key, "{}").format(value) for key, value in parts.items()}
    return (
        f"<!doctype html><html{p['lang']}><head>{p['title']}{p['description']}{p['viewport']}{head}</head><body>"
        f"<main>{p['h1']}<p>{p['text']}</p>{body} {' '.join(map(link, hrefs))}</main>"
        f"<footer>{p['footer']}</footer></body></html>"
    )


def text(body, type="text/plain", status=200):
    """A reply in which ORIGIN stands for the server's own."""
    return lambda request: Reply(body.replace("ORIGIN", request.server.origin), status, type=type)


def sitemap(*paths, lastmod="2025-01-31"):
    locations = ["ORIGIN" + path if path.startswith("/") else path for path in paths]
    entries = "".join(f"<url><loc>{url}</loc><lastmod>{lastmod}</lastmod></url>" for url in locations)
    xml = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    return {"/sitemap.xml": text(xml, "application/xml")}


def disallow(path):
    return {"/robots.txt": text(f"User-agent: *\nDisallow: {path}\n")}


def clean():
    return {"/": doc("home", "/a", "/b"), "/a": doc("a"), "/b": doc("b")}


def many(count, **parts):
    """A home page and `count - 1` others, all made with the same `parts`."""
    paths = [f"/{number}" for number in range(1, count)]
    return {"/": doc("home", *paths, **parts)} | {path: doc(f"item {path}", **parts) for path in paths}


def published(site):
    """The crawl of a loopback site as it would be had the site been at PUBLIC, over plain http."""
    origin = site.stats.seed_url.rstrip("/")
    moved = pl.col(pl.String).str.replace(origin, PUBLIC, literal=True)
    tables = {name: table.with_columns(moved) for name, table in site._capture.tables.items()}
    return sa.Site(Capture(replace(site.stats, seed_url=f"{PUBLIC}/"), tables))


class SecureServer(Server):
    """Speaks https, and plain http on the same port, so that both are one site."""

    def __init__(self, routes, authority):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(self.context)
        super().__init__(routes)
        self.origin = f"https://{self.host}"
        self.url = f"{self.origin}/"

    def finish_request(self, request, address):
        if request.recv(1, socket.MSG_PEEK) != b"\x16":  # a TLS handshake
            return super().finish_request(request, address)
        with self.context.wrap_socket(request, server_side=True) as secured:
            return super().finish_request(secured, address)
