"""Each check finds its fault and nothing else, and leaves a look-alike alone."""

import re
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest
import trustme
from audit_cases import CASES, hsts
from audited import SecureServer, clean, published
from serving import Reply, Server

import siteanalysis as sa
from siteanalysis.auditing.rules import responses

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.check)


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def other():
    with Server({"/": "Elsewhere", "/busy": Reply("", 429)}) as server:
        yield server


@pytest.fixture
def crawl_case(serve, authority, other, monkeypatch):
    with ExitStack() as stack:

        def crawl(case, routes, trusted=True):
            base = clean()
            if case.where in ("https", "untrusted"):
                monkeypatch.setenv("SSL_CERT_FILE", stack.enter_context(authority.cert_pem.tempfile()))
                base["/"] = hsts(base["/"])
                server = stack.enter_context(SecureServer(base | routes, authority if trusted else trustme.CA()))
            else:
                server = serve(base | routes)
            server.other = other.origin
            if case.check == "slow_response":
                monkeypatch.setattr(responses, "SLOW_MS", 500)
            # A seed that cannot be reached raises, where a listed URL is a row.
            source = [server.url] if case.where == "untrusted" else server.url
            site = sa.crawl(source, progress=False, retries=0, allow_hosts=[other.host], **case.options)
            return published(site) if case.where == "public" else site

        yield crawl


@each_case
def test_fires_alone_and_shows_its_evidence(crawl_case, case):
    findings = crawl_case(case, case.fault, trusted=case.where != "untrusted").audit()
    assert set(findings["check"]) == {case.check} | case.also
    own = findings.filter(check=case.check)
    # The two pages that share a text are both at fault.
    assert own.height == (2 if case.check.endswith(("title_duplicate", "description_duplicate")) else 1)
    assert re.sub("^https?://[^/]+", "", own["url"][0]).startswith(case.path)
    assert case.evidence in own["detail"][0]


@each_case
def test_leaves_a_look_alike_alone(crawl_case, case):
    assert crawl_case(case, case.fine).audit(case.check).rows() == []


def test_every_check_has_a_case():
    assert [case.check for case in CASES] == sa.checks()["check"].to_list()


def test_the_docs_list_every_check_as_it_is():
    docs = (Path(__file__).parents[1] / "docs" / "audit.md").read_text(encoding="utf-8")
    rows = sa.checks().with_columns(pl.col("reason", "fix").str.replace_all("<[^>]+>", "`$0`"))
    expected = [f"| `{check}` | {' | '.join(rest)} |" for check, *rest in rows.rows()]
    assert re.findall(r"(?m)^\| `\w+` \| \w+ \| (?:error|warning|notice) \|.*", docs) == expected
