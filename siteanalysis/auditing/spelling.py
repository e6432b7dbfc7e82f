"""What the look of a URL tells: whether it is local, a later page of a list, or another spelling of some URL."""

import ipaddress

import polars as pl

from siteanalysis import urls
from siteanalysis.graph.terms import PAGINATION, address

ORIGIN = r"^https?://[^/]+"

_LOCAL_DOMAINS = (".localhost", ".invalid", ".test", ".local", ".internal", ".lan", ".home.arpa")


def is_local(origin: str) -> bool:
    """Whether an origin is on the author's machine or network, where plain http is normal."""
    host = urls.host_and_port(origin)[0]
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_DOMAINS)


def spelling(url: pl.Expr) -> pl.Expr:
    """`address`, also without what only some servers ignore: letter case, `.html` and doubled slashes."""
    return address(url.str.to_lowercase()).str.replace(r"\.html?$", "").str.replace_all("//+", "/")


def series(url: pl.Expr) -> pl.Expr:
    """Equal for the pages of one list, such as `/blog/`, `/blog/page/2/` and `/blog/?page=3`."""
    path = url.str.replace(r"\?.*", "").str.replace(PAGINATION, "")
    query = url.str.replace_all(PAGINATION, "&").str.extract(r"[?&].*", 0).str.strip_chars("?&")
    return pl.concat_str(spelling(path), query.fill_null(""), separator="?")
