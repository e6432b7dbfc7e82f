"""Turn the demo site's content into HTTP responses."""

import calendar
import datetime
import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jinja2

from siteanalysis.demo.pages import Page, load_content

POSTS_PER_PAGE = 5
CALENDAR_PATH = re.compile(r"/events/([1-9]\d{3,5})/(0[1-9]|1[0-2])/")
SOFT_404_SECTION = "/help/"
HTML = "text/html; charset=utf-8"
SVG = "image/svg+xml"
FILES = {
    "/robots.txt": "text/plain; charset=utf-8",
    "/sitemap.xml": "application/xml",
    "/static/style.css": "text/css; charset=utf-8",
    "/static/logo.svg": SVG,
    "/static/dry-down.svg": SVG,
}


@dataclass(frozen=True)
class Response:
    """What the server sends for one path."""

    status: int
    body: bytes = b""
    content_type: str = HTML
    location: str | None = None

    @cached_property
    def etag(self) -> str:
        """A validator that depends on the body alone, so an unedited page keeps it in both versions."""
        return f'"{hashlib.sha256(self.body).hexdigest()[:16]}"'


class Website:
    """One version of the site at `origin` (no trailing slash). All but the calendar is rendered up front."""

    def __init__(self, origin: str, version: int) -> None:
        content = load_content(version)
        self._templates = _templates(origin, list(content.pages.values()))
        self._responses = {path: self._render(path.rpartition("/")[2], kind) for path, kind in FILES.items()}
        for page in content.pages.values():
            self._responses[page.path] = self._render_page(page)
            if page.product:
                image = self._render("product.svg", SVG, page=page)
                self._responses[f"/static/{page.product['sku'].lower()}.svg"] = image
        for path, target in content.redirects.items():
            self._responses[path] = Response(301, location=target)
        for path in content.gone:
            self._responses[path] = self._error(410, "This page has been removed")
        self._not_found = self._error(404, "Page not found")
        self._soft_not_found = self._error(200, "Sorry, that article was not found")

    def respond(self, path: str) -> Response:
        """Answer a request for `path`, which has no query."""
        if path in self._responses:
            return self._responses[path]
        if f"{path}/" in self._responses:
            return Response(301, location=f"{path}/")
        if match := CALENDAR_PATH.fullmatch(path):
            return self._calendar(path, int(match[1]), int(match[2]))
        return self._soft_not_found if path.startswith(SOFT_404_SECTION) else self._not_found

    def _calendar(self, path: str, year: int, month: int) -> Response:
        name = f"{datetime.date(2000, month, 1):%B} {year}"
        description = f"The Loamwire workshop calendar for {name}, with every day on which a visit can be booked."
        return self._render_page(
            Page(path, f"Events calendar for {name}", description, layout="calendar"),
            weeks=calendar.Calendar().monthdayscalendar(year, month),
            next_month=f"/events/{year + month // 12}/{month % 12 + 1:02}/",
        )

    def _error(self, status: int, heading: str) -> Response:
        page = Page("", heading, layout="error", canonical=False)
        return Response(status, self._render_page(page).body)

    def _render_page(self, page: Page, **values: Any) -> Response:
        return self._render(f"{page.layout}.html", HTML, page=page, **values)

    def _render(self, template: str, content_type: str, **values: Any) -> Response:
        return Response(200, self._templates.get_template(template).render(values).encode(), content_type)


def _templates(origin: str, pages: list[Page]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("siteanalysis.demo"),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["heading_ids"] = _heading_ids
    environment.globals.update(origin=origin, pages=pages, posts_per_page=POSTS_PER_PAGE)
    return environment


def _heading_ids(html: str) -> str:
    """Give `<h2>Rotate a key</h2>` the id `rotate-a-key`."""

    def with_id(heading: re.Match[str]) -> str:
        slug = "-".join(re.findall(r"\w+", heading[1].lower()))
        return f'<h2 id="{slug}">{heading[1]}</h2>'

    return re.sub(r"<h2>(.*?)</h2>", with_id, html)
