"""Duplicates and content clusters, judged on main text."""

from functools import cached_property
from itertools import takewhile

import numpy as np
import polars as pl

from siteanalysis.frames.content import Content
from siteanalysis.graph import fingerprints, matching
from siteanalysis.graph.schemas import CONTENT_CLUSTERS, DUPLICATE_CLUSTERS
from siteanalysis.graph.terms import attach, look_up, path_of
from siteanalysis.parsing.words import count_words

_OWN_WORDS = 3  # a page with fewer, beside its heading, says nothing of its own
_TEMPLATE_BYTES = 600  # a smaller page has no template to speak of
_LONGEST_HEADING = 30  # words
_SMALLEST_CLUSTER = 3


class Texts:
    """The main texts of a crawl with their fingerprints, which outlast any change to the links."""

    def __init__(self, content: Content) -> None:
        self.content = content

    @property
    def prints(self) -> fingerprints.Fingerprints:
        """Row for row with `content.sizes`."""
        return self._read[0]

    @cached_property
    def measures(self) -> pl.DataFrame:
        """What is known of each text by itself, and its `row` in `prints`."""
        (prints, hashes), worded = self._read, pl.col("tokens") > 0
        counts = {"tokens": prints.tokens, "distinct": prints.distinct_tokens, "simhash": prints.simhash}
        return (
            self.content.sizes.with_row_index("row")
            .hstack(pl.DataFrame(counts | {"hash": hashes}))
            .select(
                *("id", "row", "tokens", "words", "own_words", "text_bytes"),
                text_hash=pl.when(worded).then(pl.col("hash").cast(pl.String)),
                simhash=pl.when(worded).then(pl.col("simhash").cast(pl.String)),
                unique_token_ratio=pl.when(worded).then(pl.col("distinct") / pl.col("tokens")),
            )
        )

    def jaccard(self, left: fingerprints.Array, right: fingerprints.Array) -> fingerprints.Array:
        """The exact similarity of pairs of rows."""
        rows, places = np.unique([left, right], return_inverse=True)
        texts = self.content.texts.filter(pl.col("id").is_in(self.content.sizes["id"].gather(rows).implode()))
        return fingerprints.jaccard(texts["text"], *places.reshape(2, -1))

    @cached_property
    def _read(self) -> tuple[fingerprints.Fingerprints, fingerprints.Array]:
        rows = np.flatnonzero(self.content.sizes["text_bytes"].to_numpy())
        size = self.content.sizes.height
        prints, hashes = fingerprints.blank(size), np.zeros(size, np.uint64)
        for batch in self.content.texts.read(["text"]):
            own, rows = rows[: batch.height], rows[batch.height :]
            for column, values in zip(prints, fingerprints.fingerprint(batch["text"]), strict=True):
                column[own] = values
            hashes[own] = batch["text"].hash().to_numpy()
        return prints, hashes


def compare(pages: pl.DataFrame, texts: Texts) -> pl.DataFrame:
    """`pages` with `group` (of duplicates), `type`, `similarity`, `similar_to` and `topic` (a content cluster)."""
    # Nodes from a file have no text, but may have its hash.
    key = pl.when(pl.col("row").is_null()).then("content_hash").otherwise("text_hash")
    pages = attach(pages, texts.measures)
    pages = pages.with_columns(bare=pl.col("id").is_in(_bare(pages).implode()), key=key)
    keyed = pages.filter(~pl.col("bare") | pl.col("key").is_duplicated()).drop_nulls("key")
    originals = keyed.unique("key", keep="first", maintain_order=True)
    found = _group(originals.filter(~pl.col("bare"), pl.col("tokens") >= 3), texts)

    twin = pl.when(pl.col("key").is_first_distinct()).then(pl.col("url").shift(-1)).otherwise(pl.first("url"))
    twins = keyed.filter(pl.col("key").is_duplicated()).select("id", twin=twin.over("key"))
    exact = pl.col("twin").is_not_null()
    kind = (
        pl.when(exact)
        .then(pl.lit("exact"))
        .when(pl.col("similar_to").is_not_null())
        .then(pl.lit("near"))
        .when("bare")
        .then(pl.lit("template_heavy"))
    )
    return (
        attach(pages, twins)
        .join(found, on="key", how="left", maintain_order="left")
        .with_columns(
            type=kind,
            group=pl.when(kind == "template_heavy").then(pl.lit("")).otherwise(pl.coalesce("group", "key")),
            topic=pl.when(~pl.col("bare")).then(pl.coalesce("topic", "key")),
            similarity=pl.when(exact).then(1.0).otherwise("similarity"),
            similar_to=pl.coalesce("twin", "similar_to"),
        )
    )


def _bare(pages: pl.DataFrame) -> pl.Series:
    """The ids of the pages that have a template, a heading at most, and next to nothing else."""
    short = pages.filter(pl.col("own_words") <= _LONGEST_HEADING, pl.col("html_bytes") >= _TEMPLATE_BYTES)
    heading = pl.Series([count_words(h1 or "") for h1 in short["h1"]], dtype=pl.Int64)
    return short.filter(pl.col("own_words") < heading + _OWN_WORDS)["id"]


def _group(originals: pl.DataFrame, texts: Texts) -> pl.DataFrame:
    """For the `key` of each distinct text, the keys that stand for its groups, and its closest match."""
    rows, keys = originals["row"].to_numpy(), originals["key"]
    groups, matches = matching.near_duplicates(
        texts.prints.shingles[rows], lambda left, right: texts.jaccard(rows[left], rows[right])
    )
    topics = matching.related(texts.prints.vocabulary[rows], groups)
    closest = matches.sort("similarity", "other", descending=[True, False]).unique("row", keep="first")
    evidence = closest.select(
        pl.col("similarity").round(3), id="row", similar_to=pl.lit(originals["url"]).gather(pl.col("other"))
    )
    found = pl.DataFrame({"id": np.arange(len(rows)), "key": keys, "group": keys[groups], "topic": keys[topics]})
    return attach(found, evidence).drop("id")


def duplicates(compared: pl.DataFrame, hreflang: pl.LazyFrame) -> pl.DataFrame:
    """A row for each member of a cluster of duplicates: the largest cluster first, and in each its representative."""
    url, canonical = pl.col("url"), pl.col("canonical")
    members = compared.drop_nulls("type").filter(pl.len().over("group") > 1)
    group = members.select("id", "group").lazy()
    naming = hreflang.filter(pl.col("id") != pl.col("target")).join(group, on="id")
    alternates = naming.join(group.rename({"id": "target"}), on=["target", "group"]).collect()["id"]

    names = pl.when(canonical.str.starts_with("http")).then(canonical).otherwise(url)
    # Search engines take regional versions that name each other for one page, and leave out noindex ones.
    offered = pl.when(pl.col("id").is_in(alternates.implode()) & (names == url)).then(pl.lit("")).otherwise(names)
    competing = offered.filter(~pl.col("noindex").fill_null(False)).n_unique().over("group") > 1
    severity = (
        pl.when(pl.col("type") == "template_heavy")
        .then(pl.lit("medium"))
        .when(competing)
        .then(pl.lit("high"))
        .otherwise(pl.lit("low"))
    )
    # Noindex aside, the order is: named by the most canonicals, most linked, shortest.
    votes = members.group_by(canonical).len().drop_nulls()
    preference = [
        pl.col("noindex").fill_null(False),
        -look_up(url, votes, "canonical", "len").fill_null(0).cast(pl.Int64),
        names != url,
        -pl.col("in_links"),
        url.str.len_chars(),
        url,
    ]
    return _numbered(members.with_columns(severity=severity), "group", preference).select(
        "id",
        "url",
        pl.format("dup-{}", "number").alias("cluster"),
        "type",
        pl.col("leader").alias("representative"),
        *("severity", "similarity", "similar_to"),
    )


def duplicate_clusters(duplicates: pl.DataFrame) -> pl.DataFrame:
    """`schemas.DUPLICATE_CLUSTERS`. A cluster is `exact` only if all its members have one text."""
    # The copies of one text name its first two pages as `similar_to`, so more names mean more texts.
    mixed = (pl.col("type") == "near").any() | (pl.col("similar_to").n_unique() > 2)
    return (
        duplicates.group_by(id="cluster", maintain_order=True)
        .agg(
            type=pl.when(mixed).then(pl.lit("near")).otherwise(pl.first("type")),
            size=pl.len(),
            representative=pl.first("representative"),
            severity=pl.first("severity"),
        )
        .cast(DUPLICATE_CLUSTERS)
    )


def clusters(compared: pl.DataFrame) -> pl.DataFrame:
    """A row for each member of a content cluster: the largest cluster first, and in each its primary page."""
    url = pl.col("url")
    # The site's name as the heading of every page says nothing about one cluster.
    h1 = pl.col("h1")
    everywhere = (pl.len().over(h1) > pl.len() / 2) & (pl.col("topic").n_unique().over(h1) > _SMALLEST_CLUSTER)
    members = compared.with_columns(pl.when(~everywhere).then(h1))
    members = members.drop_nulls("topic").filter(pl.len().over("topic") >= _SMALLEST_CLUSTER)
    repeats = [pl.col(name).is_not_null() & (pl.len().over("topic", name) > 1) for name in ("title", "h1")]
    members = members.with_columns(repeats=pl.any_horizontal(repeats), path=path_of(url))
    share = pl.col("repeats").mean()
    risk = pl.when(share > 0.3).then(pl.lit("high")).when(share > 0).then(pl.lit("medium")).otherwise(pl.lit("low"))
    # What the first and last paths in order share, all share.
    path = pl.col("path") + "/"
    facts = members.group_by("topic").agg(risk=risk, first=path.min(), last=path.max())
    prefixes = [_shared_prefix(*ends) for ends in facts["first", "last"].iter_rows()]
    facts = facts.select("topic", "risk", shared_path_prefix=pl.Series(prefixes, dtype=pl.String))
    return (
        _numbered(members, "topic", [-pl.col("in_links"), url.str.len_chars(), url])
        .join(facts, on="topic", maintain_order="left")
        .select(
            "id", "url", pl.col("number").alias("cluster"), pl.col("leader").alias("primary_url"), *facts.columns[1:]
        )
    )


def _shared_prefix(one: str, other: str) -> str | None:
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    return "/".join(part for part, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)).rstrip("/") or None


def content_clusters(clusters: pl.DataFrame) -> pl.DataFrame:
    """`schemas.CONTENT_CLUSTERS`."""
    grouped = clusters.group_by(id="cluster", maintain_order=True)
    return grouped.agg(pl.len().alias("count"), pl.first("primary_url", "risk", "shared_path_prefix")).cast(
        CONTENT_CLUSTERS
    )


def _numbered(members: pl.DataFrame, group: str, preference: list[pl.Expr]) -> pl.DataFrame:
    """Members by group, with its `number` from 1 and the URL of its `leader`, who comes first."""
    ranked = members.with_row_index("place").sort(
        -pl.len().over(group).cast(pl.Int64), pl.min("place").over(group), *preference
    )
    return ranked.with_columns(number=pl.col(group).rle_id().cast(pl.Int64) + 1, leader=pl.first("url").over(group))
