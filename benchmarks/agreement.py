"""On the real sites: links against an independent BeautifulSoup reading, and PageRank and HITS against networkx."""

import sys
from urllib.parse import unquote, urljoin

import networkx as nx
import numpy as np
from bs4 import BeautifulSoup
from common import SITES, print_table

import siteanalysis as sa


def plain(url):
    """Without the differences of spelling that urllib leaves in."""
    return unquote(url.partition("#")[0]).lower().rstrip("/?")


def differing_links(site):
    ours = dict(site.links.group_by("source").agg("target").rows())
    differing = 0
    for url, html in site.content("html").select("url", "html").rows():
        anchors = BeautifulSoup(html.encode(), "html.parser", from_encoding="utf-8").select("a[href], area[href]")
        theirs = [plain(urljoin(url, anchor["href"].strip())) for anchor in anchors]
        differing += len(set(theirs) ^ set(map(plain, ours.get(url, []))))
    return differing


def largest_differences(graph):
    nodes, theirs = graph.nodes, nx.DiGraph(graph.edges.select("source", "target").rows())
    theirs.add_nodes_from(nodes["url"])
    hubs, authorities = nx.hits(theirs, tol=1e-12)
    scores = {
        "pagerank": nx.pagerank(theirs, tol=1e-13, max_iter=999),
        "hub_score": hubs,
        "authority_score": authorities,
    }
    for column, by_url in scores.items():
        values = np.array([by_url[url] for url in nodes["url"]])
        values /= 1 if column == "pagerank" else np.linalg.norm(values)
        yield column, f"{np.abs(values - nodes[column].to_numpy()).max():.0e}"


rows = []
for name in sys.argv[1:] or ("postgres", "python", "django"):
    site = sa.crawl(SITES[name], max_pages=None, progress=False)
    links = {"links": f"{site.links.height:,}", "targets that differ": differing_links(site)}
    rows.append({"site": name, **links, **dict(largest_differences(site.graph))})
print_table(rows)
