"""What holds for the audit of any site, on seeded sites that are wrong in many ways at once."""

import random

import polars as pl
import pytest
from audited import alternates, canonical, disallow, doc, link, prose, robots, sitemap
from serving import Reply, redirect

import siteanalysis as sa
from siteanalysis.auditing import evidence

PATHS = ["/index.html", "/a", "/a/", "/a?page=2", "/b", "/c/d", "/c/e", "/f", "/g", "/h"]
HREFS = [*PATHS, "/", "/a#x", "http://[host", "https://example.com/b", "file:///b"]


def tangle(seed):
    pick = random.Random(seed)

    def page():
        heads = [canonical(pick.choice(HREFS)), robots("noindex"), alternates(en=pick.choice(HREFS), zz="/b"), "", ""]
        return doc(
            pick.choice("abc"),
            *pick.sample(HREFS, 5),
            head="".join(pick.sample(heads, 2)),
            body=pick.choice(["", "<img>", "<h1>Other</h1><h4></h4>", link(pick.choice(HREFS), "")]),
            text=pick.choice([None, prose(pick.randrange(3))]),
            **dict.fromkeys(pick.sample(["title", "description", "h1", "lang", "footer"], 1)),
        )

    def reply():
        moved = redirect(pick.choice(PATHS), pick.choice([301, 302]))
        return pick.choice([page(), page(), page(), moved, Reply("", pick.choice([204, 401, 404, 500]))])

    extras = sitemap(*pick.sample(PATHS, 4)) | disallow(pick.choice(PATHS[4:]))
    return {"/": page()} | {path: reply() for path in PATHS} | extras


@pytest.mark.parametrize("seed", range(6))
def test_findings_pages_and_summary_agree_on_either_engine(crawl, monkeypatch, seed):
    site = crawl(tangle(seed), retries=0, max_pages=6 if seed % 3 == 2 else None)
    findings, hits, summary = site.audit(), site.audit(per_page=True), site.audit_summary()

    counted = hits.group_by("finding", maintain_order=True).agg(pl.col("url").first(), pages=pl.col("url").n_unique())
    assert counted.rows() == findings.select("finding", "url", "pages").rows()
    assert dict(summary.select("check", "findings").rows()) == dict(findings["check"].value_counts().rows())
    # A check that fails to make its evidence falls back on its reason.
    assert not hits["detail"].is_in(summary["reason"].implode()).any()
    assert 0 <= site.health < 100

    monkeypatch.setattr(evidence, "_LARGE", 0)
    assert sa.Site(site._capture).audit().equals(findings)
