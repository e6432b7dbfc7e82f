"""The columns of every table that a crawl records. `id`, `source` and `target` are row numbers of URLS."""

import polars as pl

from siteanalysis.records import POSITIONS

Id = pl.UInt32()
Position = pl.Enum(POSITIONS)

# Every URL that the crawl came across, requested or not.
URLS = pl.Schema(
    {
        "url": pl.String(),  # absolute and normalized; the href as written if it is malformed
        "internal": pl.Boolean(),  # on the site's own hosts, whatever `include` and `exclude` say
        "malformed": pl.Boolean(),  # no browser could follow it
    }
)

# A URL in scope that was requested or refused, in the order of the crawl.
PAGES = pl.Schema(
    {
        "id": Id,
        "url": pl.String(),
        "depth": pl.Int32(),  # fewest clicks from the seed; null if no followed link leads there
        "status": pl.Int32(),  # null without an HTTP answer
        "crawl_status": pl.String(),  # a value of `siteanalysis.records.Outcome`
        "error": pl.String(),  # why the page could not be read, or was not requested
        "content_type": pl.String(),  # lower case, without parameters
        "title": pl.String(),
        "description": pl.String(),
        "h1": pl.String(),  # the first one
        "lang": pl.String(),
        "canonical": pl.String(),  # from the Link header or else the first tag, resolved; need not be a web URL
        "noindex": pl.Boolean(),  # from X-Robots-Tag or a meta tag
        "nofollow": pl.Boolean(),
        "indexable": pl.Boolean(),
        "indexability_reason": pl.String(),  # null when indexable
        "word_count": pl.Int32(),  # of the page without its marked-up navigation; null unless HTML that answered 200
        "content_hash": pl.String(),  # of that same text; null exactly when `word_count` is
        "redirect_to": pl.String(),  # the next hop of a 3xx or a meta refresh
        "redirect_chain": pl.List(pl.String),  # every later hop, ending with `final_url`; empty without a redirect
        "final_url": pl.String(),  # `url` itself without a redirect
        "final_status": pl.Int32(),  # null if `final_url` was not requested or gave no answer, or the chain loops
        "in_sitemap": pl.Boolean(),  # null if the page may be in a sitemap that was not read
        "etag": pl.String(),
        "last_modified": pl.String(),
        "bytes_received": pl.Int64(),  # of the body, after decompression; 0 if it was not downloaded
        "html_bytes": pl.Int64(),  # of the page as UTF-8; unlike `bytes_received` it survives a 304
        "retries": pl.Int32(),
        "response_ms": pl.Float64(),
        "security_error": pl.String(),  # a refused private address or a failed TLS check
        "incremental_status": pl.String(),  # new, changed, unchanged or deleted; null without an earlier snapshot
        "trap_type": pl.String(),  # set on the pages of a trap, whether fetched or held back
        "trap_pattern": pl.String(),
    }
)

# An <a> or <area> with an href on an HTML page that answered 200, in the order of the crawl and then of the page.
LINKS = pl.Schema(
    {
        "source": Id,
        "target": Id,
        "fragment": pl.String(),  # as written, without the #; null if there is none or it is empty
        "anchor": pl.String(),  # the link's text, or else its aria-label, its image's alt text or its title
        "nofollow": pl.Boolean(),  # rel is nofollow, ugc or sponsored, or the whole page is nofollow
        "position": Position,
    }
)

# An HTML page that answered 200.
BODIES = pl.Schema({"id": Id, "body": pl.Binary()})  # UTF-8 whatever the page declares, compressed with Zstandard

# A response header. Cookies are left out.
HEADERS = pl.Schema({"id": Id, "name": pl.String(), "value": pl.String()})  # names in lower case

# An alternate version that a page names in a tag or in its Link header.
HREFLANG = pl.Schema({"id": Id, "hreflang": pl.String(), "target": Id})

# An entry of a sitemap, in scope or not.
SITEMAP = pl.Schema({"id": Id, "sitemap": pl.String(), "lastmod": pl.String()})

# An outside link, image, script or stylesheet that `check_external` or `check_assets` asked about.
RESOURCES = pl.Schema(
    {
        "id": Id,
        "kind": pl.String(),  # link, image, script or style
        "status": pl.Int32(),  # at the end of any redirects
        "crawl_status": pl.String(),
        "error": pl.String(),
        "content_type": pl.String(),
        "content_length": pl.Int64(),  # as the server states it
        "final_url": pl.String(),
    }
)

# What the server showed for a URL that cannot exist, asked once for each of the site's larger sections.
PROBES = pl.Schema(
    {
        "url": pl.String(),
        "section": pl.String(),  # the URL prefix that the probe speaks for, such as .../blog/ or .../item?id=
        "status": pl.Int32(),  # at the end of any redirects
        "final_url": pl.String(),
        "title": pl.String(),
        "h1": pl.String(),
        "word_count": pl.Int32(),
        "content_hash": pl.String(),
        "body": pl.Binary(),  # as in BODIES; null unless HTML that answered 200, 404 or 410
    }
)

TABLES = {
    "urls": URLS,
    "pages": PAGES,
    "links": LINKS,
    "bodies": BODIES,
    "headers": HEADERS,
    "hreflang": HREFLANG,
    "sitemap": SITEMAP,
    "resources": RESOURCES,
    "probes": PROBES,
}


def empty_tables() -> dict[str, pl.DataFrame]:
    """Each of `TABLES`, with its columns and no rows."""
    return {name: schema.to_frame() for name, schema in TABLES.items()}
