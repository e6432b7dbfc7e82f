"""JSON-LD and microdata."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence

rule = category("structured_data")

# What search engines need before they show a rich result. Of the names in one entry, any will do.
_REQUIRED = {
    "BreadcrumbList": [["itemListElement"]],
    "Event": [["name"], ["startDate"], ["location"]],
    "FAQPage": [["mainEntity"]],
    "JobPosting": [["title"], ["description"], ["datePosted"], ["hiringOrganization"]],
    "LocalBusiness": [["name"], ["address"]],
    "Product": [["name"], ["offers", "review", "aggregateRating"]],
    "Recipe": [["name"], ["image"]],
    "VideoObject": [["name"], ["thumbnailUrl"], ["uploadDate"]],
}


def _lacks(names: list[str]) -> pl.Expr:
    values = (pl.col("data").str.json_path_match(f"$.{name}").fill_null("") for name in names)
    return pl.when(pl.all_horizontal(value == "" for value in values)).then(pl.lit(" or ".join(names)))


@rule("error", "Search engines drop JSON-LD that does not parse.", "Make it valid JSON, with a JSON encoder.")
def structured_data_invalid(seen: Evidence) -> pl.LazyFrame:
    rows = seen.on_live(seen.content.structured_data).filter(pl.col("error").is_not_null(), pl.col("data") != "")
    return hits(rows, "The {format} does not parse: {error}.")


@rule("warning", "An item without its required properties earns no rich result.", "Add the properties named.")
def structured_data_incomplete(seen: Evidence) -> pl.LazyFrame:
    items = seen.collect(seen.on_indexable(seen.content.structured_data).filter(pl.col("type").is_in(list(_REQUIRED))))
    lacking = [
        rows.select(
            "id", "type", missing=pl.concat_str(map(_lacks, _REQUIRED[kind]), separator="; ", ignore_nulls=True)
        )
        for (kind,), rows in items.group_by("type")
    ]
    rows = pl.concat([items.clear().select("id", "type", missing="type"), *lacking])
    # A theme's bare item does no harm beside a complete one.
    rows = rows.filter((pl.col("missing") != "").all().over("id", "type"))
    return hits(rows, "The {type} lacks {missing}.")
