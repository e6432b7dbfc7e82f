"""Read the demo site's content from the TOML files in `content/`."""

import datetime
import tomllib
from dataclasses import dataclass, field, replace
from importlib.resources import files
from typing import Any

SECTIONS = ("company", "docs", "help", "blog", "products")


@dataclass(frozen=True)
class Page:
    """One `[[page]]` table of a content file."""

    path: str
    heading: str
    description: str = ""  # empty leaves the meta tag out
    body: str = ""  # HTML; each <h2> gets an id from its text
    title: str | None = None  # None derives it from the heading; empty leaves the tag out
    layout: str = "page"  # a file in templates/
    lang: str = "en"
    alternates: dict[str, str] = field(default_factory=dict)  # hreflang code to path
    canonical: bool = True
    noindex: bool = False
    in_sitemap: bool = True
    menu: str = ""  # label in the documentation's sidebar
    date: datetime.date | None = None  # blog posts only
    product: dict[str, Any] = field(default_factory=dict)  # sku, category, price, tags, specs


@dataclass(frozen=True)
class Content:
    """Everything that one version of the site says, before it is rendered."""

    pages: dict[str, Page]
    redirects: dict[str, str]
    gone: list[str]


def load_content(version: int) -> Content:
    """Read the sections, and for version 2 apply `version2.toml` on top of them."""
    content = Content(pages={}, redirects={}, gone=[])
    for name in SECTIONS if version == 1 else (*SECTIONS, "version2"):
        data = tomllib.loads((files(__package__) / "content" / f"{name}.toml").read_text(encoding="utf-8"))
        for table in data.get("page", []):
            content.pages[table["path"]] = _page(table, content.pages)
        content.redirects.update(data.get("redirects", {}))
        for path in data.get("gone", []):
            del content.pages[path]
            content.gone.append(path)
    return content


def _page(table: dict[str, Any], earlier: dict[str, Page]) -> Page:
    """Make a page, or with `based_on` a variant of an earlier one, whose body is edited by the `swap` table."""
    fields = dict(table)
    if "based_on" not in fields:
        return Page(**fields)
    base = earlier[fields.pop("based_on")]
    body = base.body
    for old, new in fields.pop("swap", {}).items():
        body = body.replace(old, new)
    product = base.product | fields.pop("product", {})
    return replace(base, body=body, product=product, **fields)
