"""Images, scripts and stylesheets."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.auditing.standing import FAILED

images, assets = category("images"), category("assets")

LARGE_IMAGE_BYTES = 500_000

kind, src = pl.col("kind"), pl.col("src")


def _uses(seen: Evidence, kinds: list[str], faulty: pl.Expr) -> pl.LazyFrame:
    """Where pages use a faulty file. One that is also linked to was crawled as a page."""
    answers = pl.col("status", "crawl_status", "error")
    checked = seen.scan("resources").select(answers, "content_length", src=seen.capture.url_of("id"))
    crawled = seen.pages.filter("failed").select(answers, src="url")
    files = pl.concat([checked, crawled], how="diagonal").filter(faulty)
    return seen.on_live(seen.content.assets.lazy().filter(kind.is_in(kinds)).join(files, on="src"))


def _broken(seen: Evidence, kinds: list[str]) -> pl.LazyFrame:
    why = pl.coalesce(pl.format("answers {status}"), pl.format("fails ({})", pl.coalesce("error", "crawl_status")))
    return hits(
        _uses(seen, kinds, pl.col("crawl_status").is_in(FAILED)), pl.format("The {kind} {src} {}.", why), target=src
    )


@images(
    "warning",
    "Screen readers and search engines cannot tell what the image shows.",
    'Add alt text, or alt="" if the image is decoration.',
)
def image_alt_missing(seen: Evidence) -> pl.LazyFrame:
    counter = pl.all_horizontal(pl.col("width", "height").cast(pl.String).is_in(["0", "1"])).fill_null(False)
    rows = seen.on_live(seen.content.images).filter(pl.col("alt").is_null(), ~counter)
    name = src.str.head(300)  # a data: URL holds the whole image
    return hits(rows, pl.format("The image {} has no alt attribute.", name.fill_null("with no src")), target=name)


@images("error", "The image does not load. Needs check_assets.", "Correct its URL, or restore the file.")
def image_broken(seen: Evidence) -> pl.LazyFrame:
    return _broken(seen, ["image"])


@images(
    "notice",
    f"An image of over {LARGE_IMAGE_BYTES // 1000} kB slows the page. Needs check_assets.",
    "Scale it to the size shown, and save it as WebP or AVIF.",
)
def image_too_large(seen: Evidence) -> pl.LazyFrame:
    large = (pl.col("status") == 200) & (pl.col("content_length") > LARGE_IMAGE_BYTES)
    return hits(_uses(seen, ["image"], large), "The image {src} has {content_length:,} bytes.", target=src)


@assets("error", "A script or stylesheet does not load. Needs check_assets.", "Correct its URL, or restore the file.")
def asset_broken(seen: Evidence) -> pl.LazyFrame:
    return _broken(seen, ["script", "style"])
