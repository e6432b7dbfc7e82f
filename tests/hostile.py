"""Sites that are hard to show."""

from html import escape

from bs4 import BeautifulSoup
from serving import Reply, page

ATTACK = """</script><img src=x onerror="top.attacked=1">'"""


def hostile_site():
    """Markup in every title, heading, anchor and sentence, and script links wherever a URL can stand."""
    text = escape(ATTACK)
    body = (
        f'<h1>{text}</h1><p>The gadget costs $5 or $7. {text}</p><a href="javascript:top.attacked=1">{text}</a>'
        f'<a href="/missing?{text}">{text}</a><a href="http://[{text}">broken</a>'
    )
    head = '<link rel="canonical" href="javascript:top.attacked=1">'
    return {"/": page("/other", title=text, body=body), "/other": page("/", title=text, body=body + "More.", head=head)}


def odd_sites():
    """Routes by name."""
    long = "/" + "very-long/" * 3 + "x" * 3000
    return {
        "nothing read": {"/robots.txt": Reply("User-agent: *\nDisallow: /", type="text/plain")},
        "only an error": {},
        "one page": {"/": page()},
        "long URLs": {"/": page(long, f"{long}/gone"), long: page("/", title="y" * 3000)},
    }


def unescaped(html):
    """The elements that only text taken for markup could have made, in a frame's document too."""
    document = BeautifulSoup(html, "html.parser")
    inner = [found for frame in document.select("iframe") for found in unescaped(frame["srcdoc"])]
    return document.select("img, [onerror], a:not([href^='http'])") + inner
