"""For each check, a fault that it must find and a look-alike that it must leave alone."""

import gzip
import time
from dataclasses import dataclass, field

from audited import VIEWPORT, alternates, canonical, disallow, doc, json_ld, link, prose, robots, sitemap, text
from serving import Reply, redirect


@dataclass
class Case:
    """`fault` and `fine` are routes laid over the clean site. The finding is at `path`, and shows `evidence`."""

    check: str
    fault: dict
    fine: dict
    evidence: str
    path: str = "/a"
    also: set = field(default_factory=set)  # other checks that the fault rightly sets off
    options: dict = field(default_factory=dict)
    where: str = "loopback"  # or "https", "untrusted" (the fault is served with an unknown certificate) or "public"


def a(*hrefs, **parts):
    return {"/a": doc("a", *hrefs, **parts)}


def b(*hrefs, **parts):
    return {"/b": doc("b", *hrefs, **parts)}


def c(*hrefs, **parts):
    return {"/c": doc("c", *hrefs, **parts)}


def filled(html):
    """A page in which HOST stands for the server's host and port, and OTHER for a second server's origin."""
    return lambda request: html.replace("HOST", request.server.host).replace("OTHER", request.server.other)


def chain_of_pages(length):
    return {f"/{n}": doc(f"level {n}", *[f"/{n + 1}"] * (n < length)) for n in range(2, length + 1)} | a("/2")


def late(request):
    time.sleep(0.6)
    return doc("a")


def calendar(request):
    year, month = map(int, request.path.split("/")[2:4])
    after = f"/events/{year + month // 12}/{month % 12 + 1:02}"
    return doc("events", title=f"Events in {year}-{month}", text="No events.", body=link(after, "Next month"))


def hsts(html):
    return Reply(html, headers={"Strict-Transport-Security": "max-age=31536000"})


def png(size):
    return Reply(b"x" * size, type="image/png")


LISTED = ("/", "/a", "/b")
MONTHS = {f"/events/{year}/{month:02}": calendar for year in range(2025, 2060) for month in range(1, 13)}
MISSING = doc("lost", title="Page not found", h1="Page not found", text="Sorry, that page does not exist.")
BIG = doc("a", body=f"<!-- {'x' * 30_000} -->")
PAIR = alternates(en="/a", de="/b")
PICTURE = a(body='<img src="/i.png" alt="A hill">')
ASSETS = {"check_assets": True}
PRODUCT = '{"@context": "https://schema.org", "@type": "Product", "name": "Tent"%s}'

# fmt: off
CASES = [
    Case("server_error", {"/a": Reply("Oops", 500)}, {"/a": Reply("Slow down", 429)}, "Answers 500. Linked from"),
    Case("unreachable", {"/a": lambda request: ...}, {"/a": Reply("{}", type="application/json")}, "Fails: "),
    Case("client_error", {"/": Reply("Gone", 410)}, a("/gone"), "Answers 410", path="/"),
    Case("soft_404", {"/a": MISSING}, a(title="Fixing 404 errors", h1="Fixing 404 errors"), "missing page"),
    Case("slow_response", {"/a": late}, {}, " ms"),
    Case("page_too_large", a(body=f"<!-- {'x' * 2_100_000} -->"), {"/a": Reply(b"x" * 2_100_000, type="video/mp4")},
         "2,100,"),
    Case("uncompressed", {"/a": BIG}, {"/a": Reply(gzip.compress(BIG.encode()), headers={"Content-Encoding": "gzip"})},
         "no Content-Encoding", also={"not_https"}, where="public"),

    Case("redirect_loop", {"/a": redirect("/c"), "/c": redirect("/a")}, {"/a": redirect("/b")}, "/c → "),
    Case("redirect_chain", {"/a": redirect("/c"), "/c": redirect("/d"), "/d": redirect("/b")}, {"/a": redirect("/b")},
         "3 redirects"),
    Case("temporary_redirect", {"/a": redirect("/b", 302)}, {"/a": redirect("/login", 302), "/login": doc("login")},
         "Answers 302"),
    Case("meta_refresh", a(head='<meta http-equiv="refresh" content="0; url=/b">'),
         a(head='<meta http-equiv="refresh" content="300">'), "Refreshes to"),

    Case("broken_link", a("/gone"), a("/c", "mailto:a@example.com", "tel:1") | {"/c": Reply("Who are you?", 401)},
         "404"),
    Case("malformed_link", a("http://[host"), a("javascript:void(0)", " /b "), "http://[host"),
    Case("broken_fragment", a("/b#gone"), a("/b#here", "/b#top", "/b#") | b(body='<p id="here">'), "no #gone"),
    Case("broken_external_link", {"/a": filled(doc("a", "OTHER/gone"))},
         {"/a": filled(doc("a", "OTHER/", "OTHER/busy"))}, "404", options={"check_external": True}),
    Case("link_to_redirect", a("/c") | {"/c": redirect("/b")},
         a("/go") | {"/go": lambda request: redirect(request.server.other)}, "moved to"),
    Case("nofollow_link", a(body=link("/b", rel="nofollow")), a(body=link("/cart", rel="nofollow")), "is nofollow"),
    Case("empty_anchor", a(body=link("/b", '<i class="icon"></i>')),
         a(body=link("/b", '<img src="/i.png" alt="More">') + '<a id="x" href="#x"></a>'), "has no text"),
    Case("vague_anchor", a(body=link("/b", "Click here")), a("/b", body=link("/b", "Read more")), '"Click here"'),

    Case("orphan_page", sitemap(*LISTED, "/c") | c(), sitemap(*LISTED, "/c") | c() | a("/c"), "No path", path="/c"),
    Case("deep_page", chain_of_pages(5), chain_of_pages(4), "5 clicks", path="/5"),
    Case("dead_end", a(footer=None), a(head=robots("nofollow")), "No followable link"),
    Case("crawl_trap", a("/events/2025/01") | MONTHS, a("/2024/05/17/post") | {"/2024/05/17/post": doc("post")},
         "calendar trap", path="/events/"),

    Case("title_missing", a(title=" "), a(title=None, head=robots("noindex")), "No <title>"),
    Case("title_duplicate", a(title="All about b"), a("/a?page=2") | {"/a?page=2": doc("2", title="All about a")},
         '"All about b" is also'),
    Case("title_placeholder", a(title="Untitled Document"), a(title="Untitled Goose: a review"), "Untitled Document"),
    Case("title_too_long", a(title="長い題名" * 10), a(title="x" * 70), "40 characters"),
    Case("title_multiple", a(head="<title>Again</title>"), a(body="<svg><title>Icon</title></svg>"), "2 <title>"),
    Case("description_missing", a(description=None), a(description=None, head=canonical("/b")), "No meta description"),
    Case("description_duplicate", a(description="One pitch " * 5) | b(description="One pitch " * 5),
         a(description="One pitch " * 5, head=PAIR) | b(description="One pitch " * 5, head=PAIR), "is also that of"),
    Case("description_too_long", a(description="x" * 171), a(description="x" * 170), "171 characters"),
    Case("description_too_short", a(description="A page."),
         a(description="山のそばの小さな宿で静かな休日を過ごす。"), "A page."),
    Case("description_multiple", a(head='<meta name="description" content="Again">'),
         a(head='<meta property="og:description" content="Again">'), "2 meta"),
    Case("h1_missing", a(h1=None), a(h1='<img src="/logo.png" alt="Our name">'), "No <h1>"),
    Case("h1_multiple", a(body="<h1>Another</h1>"), a(body="<h1>About a</h1>"), '"Another"'),
    Case("heading_skip", a(body="<h3>Details</h3>"), a(body="<h2>A</h2><h3>B</h3><h4>C</h4><h2>D</h2>"),
         '<h1> is followed by <h3> "Details"'),

    Case("duplicate_content", {"/b": doc("a")}, {"/b": doc("a", head=canonical("/a"))}, "/a.", path="/b"),
    Case("near_duplicate", a(text=prose(1, 300)) | b(text=prose(1, 300) + " and more"),
         a(text=prose(1, 300), head=PAIR) | b(text=prose(1, 300) + " and more", head=PAIR), "/a.", path="/b"),
    Case("thin_content", a(text="Coming soon."), a(text="Write to us.", body='<form action="/send"><input></form>'),
         "4 words"),
    Case("empty_page", a(text=None, h1=None, footer=None, body='<div id="app"></div>'),
         a(text=None, h1=None, body='<img src="/i.png" alt="A hill">'), "No text"),
    Case("placeholder_text", a(body="<p>Lorem ipsum dolor sit amet, consectetur</p>"),
         a(body="<p>It starts with Lorem ipsum dolor sit amet.</p>"), "Lorem ipsum"),
    Case("viewport_missing", a(viewport=None), a(viewport=VIEWPORT.replace("viewport", "Viewport")), "No viewport"),

    Case("image_alt_missing", a(body='<img src="/i.png">'),
         a(body='<img src="/i.png" alt=""><img src="/count.gif" width="1" height="1">'), "/i.png"),
    Case("image_broken", PICTURE, PICTURE | {"/i.png": Reply("", 429)}, "/i.png answers 404", options=ASSETS),
    Case("image_too_large", PICTURE | {"/i.png": png(600_000)}, PICTURE | {"/i.png": png(400_000)}, "600,000 bytes",
         options=ASSETS),
    Case("asset_broken", a(head='<script src="/s.js"></script>'),
         a(head='<script src="/s.js"></script>') | {"/s.js": text("1", "text/javascript")}, "script", options=ASSETS),

    Case("canonical_invalid", a(head=canonical("file:///build/a.html")), a(head=canonical("a")), "file:///build"),
    Case("canonical_broken", a(head=canonical("/gone")), a(head=canonical("/c")) | {"/c": Reply("", 429)},
         "answers 404"),
    Case("canonical_redirect", a(head=canonical("/a/")) | {"/a/": redirect("/a")}, a(head=canonical("/b")),
         "redirects to"),
    Case("canonical_not_indexable", a(head=canonical("/c")) | c(head=canonical("/b")),
         a(head=canonical("/b")) | b(head=canonical("/b")), "has the canonical"),
    Case("canonical_conflict", a(head=canonical("/a") + canonical("/b")), a(head=canonical("/a") + canonical("a")),
         "/a and "),
    Case("canonical_offsite", a(head=canonical("https://example.com/a")),
         a(head=canonical("https://example.com/a")) | b(head=canonical("https://example.com/b")), "example.com/a"),
    Case("canonical_to_home", a(head=canonical("/")),
         a("/page/2/") | {"/page/2/": doc("2", head=canonical("/"))}, "home page"),

    Case("site_not_indexable", {"/": doc("home", "/a", "/b", head=robots("noindex"))}, a(head=robots("noindex")),
         "noindex", path="/"),
    Case("noindex_page", {"/a": Reply(doc("a"), headers={"X-Robots-Tag": "noindex"})}, a(head=robots("index")),
         "noindex"),
    Case("nofollow_page", a(head=robots("nofollow")), a(head=robots("noindex, nofollow")), "nofollow"),
    Case("blocked_by_robots", disallow("/a"), disallow("/unlinked"), "robots.txt. Linked from"),

    Case("lang_missing", a(lang=None), a(lang="de"), "No lang"),
    Case("lang_invalid", a(lang="en_US"), a(lang="zh-Hant-TW") | b(lang="es-419"), "en_US"),
    Case("hreflang_invalid", a(head=alternates(en_UK="/a")), a(head=alternates(en_gb="/a", x_default="/a")), "en-"),
    Case("hreflang_broken", a(head=alternates(en="/a", de="/gone")),
         a(head=alternates(en="/a", x_default="/c")) | {"/c": redirect("/a", 302)}, "answers 404"),
    Case("hreflang_no_return", a(head=PAIR),
         a(head=PAIR + alternates(fr="https://example.fr/")) | b(head=PAIR), "in return"),
    Case("hreflang_no_self", a(head=alternates(de="/b")) | b(head=PAIR), a(head=PAIR) | b(head=PAIR), "not itself"),
    Case("hreflang_conflict", a(head=PAIR + alternates(de="https://example.de/")) | b(head=PAIR),
         a(head=PAIR + PAIR) | b(head=PAIR), "is both"),

    Case("sitemap_broken", sitemap(*LISTED, "/gone"), sitemap(*LISTED, "/c") | {"/c": Reply("", 401)}, "answers 404",
         path="/gone"),
    Case("sitemap_redirect", sitemap(*LISTED, "/c") | {"/c": redirect("/a")}, sitemap(*LISTED), "redirects to",
         path="/c"),
    Case("sitemap_not_indexable", sitemap(*LISTED) | a(head=robots("noindex")),
         sitemap("/", "/b") | a(head=robots("noindex")), "noindex"),
    Case("not_in_sitemap", sitemap("/", "/b"),
         sitemap(*LISTED) | a("/a?page=2") | {"/a?page=2": doc("2")}, "in no sitemap"),
    Case("sitemap_offsite", sitemap(*LISTED, "https://example.com/a"), sitemap("https://example.com/a"),
         "not on this site"),
    Case("sitemap_lastmod_invalid", sitemap("/a", lastmod="31/01/2025"),
         sitemap("/a", lastmod="2025-01-31T09:30+01:00"), "31/01/2025", also={"not_in_sitemap"}),
    Case("sitemap_unreadable", {"/robots.txt": text("Sitemap: ORIGIN/map.xml")}, {"/sitemap.xml": None}, "/map.xml",
         path="/"),

    Case("structured_data_invalid", a(head=json_ld('{"@type": "Thing",}')), a(head=json_ld('[{"@type": "Thing"}]')),
         "json-ld does not parse"),
    Case("structured_data_incomplete", a(head=json_ld(PRODUCT % "")),
         a(head=json_ld(PRODUCT % ', "offers": {"price": 5}')), "lacks offers or review"),

    Case("duplicate_url", a("/a/") | {"/a/": doc("a", "/a/")}, a("/a/") | {"/a/": doc("another")}, "The same page",
         path="/a/"),
    Case("url_untidy", a("/c d") | {"/c%20d": doc("c")}, a("/c?q=x y//z") | {"/c?q=x%20y//z": doc("c")}, "a space",
         path="/c%20d"),
    Case("url_too_long", a("/" + "x" * 200) | {"/" + "x" * 200: doc("c")},
         a("/" + "é" * 50) | {"/" + "%C3%A9" * 50: doc("c")}, "characters", path="/xxx"),

    Case("not_https", {}, {"/": Reply("Plain text", type="text/plain")}, "On 3 pages", path="/", where="public"),
    Case("tls_error", {}, {}, "certificate", path="/", where="untrusted"),
    Case("mixed_content", a(head='<script src="http://example.com/s.js"></script>'),
         a("http://example.com/", head='<script src="//example.com/s.js"></script>'), "script http://", where="https"),
    Case("insecure_form", a(body='<form action="http://example.com/send"></form>'),
         a(body='<form action="/send"></form>'), "http://example.com/send", where="https"),
    Case("http_link", {"/a": filled(doc("a", "http://HOST/c")), "/c": text("Notes")},
         {"/a": filled(doc("a", "https://HOST/b"))}, "Links to http://", where="https"),
    Case("https_downgrade", {"/a": lambda request: redirect(f"http://{request.server.host}/c"), "/c": text("Notes")},
         {"/a": redirect("/b")}, "Redirects to http://", where="https"),
    Case("hsts_missing", {"/": doc("home", "/a", "/b")}, {}, "Strict-Transport-Security", path="/", where="https"),

    Case("crawl_incomplete", a("/c") | c(), {}, "Saw 3 of about 4 URLs", path="/", options={"max_pages": 3}),
    Case("crawl_blocked", {"/a": Reply("<title>Just a moment...</title>", 403)}, {"/a": Reply("Gone", 404)}, "human"),
]
# fmt: on
