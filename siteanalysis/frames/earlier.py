"""The latest snapshot, as the next crawl revalidates it."""

import numpy as np
import polars as pl

from siteanalysis.frames import schemas
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.registry import Registry
from siteanalysis.parsing.directives import from_headers
from siteanalysis.records import MALFORMED, PAGE_COLUMNS, UNREAD, WORKING, Links, Page, Visit

_IS_WORKING = (pl.col("status") == 200) & pl.col("crawl_status").is_in(WORKING)


class Earlier:
    """Gives the validators for conditional requests, and all that a 304 leaves unsaid."""

    def __init__(self, capture: Capture, fuller: Capture | None, *, follow_nofollow: bool, revalidate: bool) -> None:
        """`fuller` is an older snapshot that speaks for the pages which a short or failed latest one never saw."""
        self.capture = capture
        self.history = [capture, fuller] if fuller else [capture]
        sendable = pl.col("etag", "last_modified").str.extract("^([ -~]+)$")
        known = (
            capture.pages.filter(_IS_WORKING)
            .with_columns(sendable)
            .filter(revalidate, pl.any_horizontal(sendable.is_not_null()))
        )
        self._rows = {url: row for row, url in enumerate(known["url"].to_list())}
        self._validators = known["etag"].to_list(), known["last_modified"].rechunk()
        self._pages = known.select("id", "content_type", "redirect_to", *PAGE_COLUMNS).rechunk()
        self._urls: list[str] = (
            capture.urls.select(pl.when("malformed").then(MALFORMED + pl.col("url")).otherwise("url"))
            .to_series()
            .to_list()
        )

        followed = capture.scan("links").filter(~pl.col("nofollow") | follow_nofollow).select("source", "target")
        links = followed.collect()
        # Most repeats of a link stand together, as in a list of one page's sections.
        links = links.filter(pl.any_horizontal(pl.all().ne_missing(pl.all().shift())))
        self._targets = links["target"].to_numpy()
        runs = links["source"].rle().struct.unnest()
        self._counts, self._ends = np.zeros((2, len(self._urls)), np.int64)
        self._counts[runs["value"].to_numpy()] = runs["len"].to_numpy()
        self._ends[runs["value"].to_numpy()] = runs["len"].cum_sum().to_numpy()
        alternates = capture.scan("hreflang").group_by("id").agg("target").collect()
        self._alternates: dict[int, list[int]] = dict(alternates.rows())
        self._reused: list[int] = []

    def validators(self, url: str) -> dict[str, str] | None:
        """The headers that make a request conditional."""
        if (row := self._rows.get(url)) is None:
            return None
        etags, dates = self._validators
        return {"if-none-match": etags[row]} if etags[row] else {"if-modified-since": dates[row]}

    def contradicts(self, visit: Visit) -> bool:
        """Whether a 304 brings directives in its headers that the stored page does not have."""
        said = from_headers(visit.url, visit.headers)
        if not (said.noindex or said.nofollow or said.canonical):
            return False
        stored = self._pages.row(self._rows[visit.url], named=True)
        return any(
            getattr(said, name) not in (None, False, stored[name]) for name in ("noindex", "nofollow", "canonical")
        )

    def recall(self, visit: Visit) -> Visit:
        """A 304 with the metadata of its page, and the link targets that the crawl should follow."""
        id, visit.content_type, visit.location, *metadata = self._pages.row(self._rows[visit.url])
        end = self._ends[id]
        targets = dict.fromkeys(self._targets[end - self._counts[id] : end].tolist())
        visit.status = 200
        visit.page = page = Page(*metadata)
        page.links = Links(targets=list(map(self._urls.__getitem__, targets)))
        page.hreflang = [("", self._urls[target]) for target in self._alternates.get(id, ())]
        self._reused.append(id)
        return visit

    def html(self, url: str) -> str:
        """The stored page of a URL that answered 304."""
        return self.capture.html(self._pages["id"][self._rows[url]]) or ""

    def working_urls(self, max_depth: int | None) -> list[str]:
        """The pages worth asking about even if nothing links to them any more."""
        pages = pl.concat(each.pages for each in self.history).unique("url", keep="first", maintain_order=True)
        pages = pages.filter(_IS_WORKING | pl.col("crawl_status").is_in(UNREAD), pl.col("trap_type").is_null())
        return (pages if max_depth is None else pages.filter(pl.col("depth") <= max_depth))["url"].to_list()

    def refill(self, tables: dict[str, pl.DataFrame | pl.LazyFrame], registry: Registry) -> None:
        """Add the links, bodies, headers and alternates of the pages that answered 304 to the new crawl's tables."""
        if not self._reused:
            return
        pages = tables["pages"].lazy().select("id").collect()
        old_ids = pl.Series(self._reused, dtype=schemas.Id).implode()
        owners = {"links": "source", "hreflang": "id", "bodies": "id", "headers": "id"}
        kept = {name: self.capture.scan(name).filter(pl.col(key).is_in(old_ids)) for name, key in owners.items()}
        mentioned = pl.concat(kept[name].select(pl.col("target").unique()) for name in ("links", "hreflang"))
        needed = pl.concat([mentioned.collect().to_series(), old_ids.explode()]).unique().sort()
        new_ids = pl.zeros(len(self._urls), schemas.Id, eager=True)
        new_ids.scatter(needed, registry.ids_of([self._urls[id] for id in needed.to_list()]))
        order = pl.zeros(len(registry.urls), schemas.Id, eager=True).scatter(pages["id"], range(pages.height))

        for name, key in owners.items():
            ids = [column for column in (key, "target") if column in schemas.TABLES[name]]
            moved = kept[name].with_columns(pl.lit(new_ids).gather(pl.col(each)).alias(each) for each in ids)
            table, place = pl.concat([tables[name].lazy(), moved]), pl.lit(order).gather(pl.col(key))
            if not table.select(place).collect().to_series().is_sorted():
                table = table.sort(place, maintain_order=True)
            is_small = all(isinstance(each[name], pl.DataFrame) for each in (tables, self.capture.tables))
            tables[name] = table.collect() if is_small else table
