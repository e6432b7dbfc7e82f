"""What a page holds besides its text: anchors, headings, images, assets and structured data."""

from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteanalysis import urls
from siteanalysis.parsing import structured
from siteanalysis.parsing.document import base_url

Rows = dict[str, list[tuple[Any, ...]]]

TABLES = ("ids", "headings", "images", "assets", "structured_data", "facts")
_POSITIONS = {"nav": "nav", "header": "header", "footer": "footer", "aside": "aside"}
_ASSETS = {
    "img": "image",
    "script": "script",
    "iframe": "iframe",
    "video": "media",
    "audio": "media",
    "source": "media",
}


def _position(node: LexborNode | None) -> str:
    while node is not None:
        if node.tag in _POSITIONS:
            return _POSITIONS[node.tag or ""]
        node = node.parent
    return "content"


def _pixels(value: str | None) -> int | None:
    value = (value or "").strip().removesuffix("px")
    return int(value) if value.isdecimal() and len(value) < 9 else None


def inventory(tree: LexborHTMLParser, url: str) -> Rows:
    """The page's rows of each of `TABLES`."""
    base = base_url(tree, url)
    rows: Rows = {name: [] for name in TABLES}
    names = [node.id for node in tree.css("[id]")] + [node.attrs["name"] for node in tree.css("a[name]")]
    rows["ids"] = [(name,) for name in dict.fromkeys(names) if name]
    rows["headings"] = [
        (int((node.tag or "")[1]), " ".join(node.text().split()).rstrip("¶# "))
        for node in tree.css("h1,h2,h3,h4,h5,h6")
    ]
    canonicals, descriptions, viewport, password = [], 0, False, False
    for node in tree.css("img,script,iframe,video,audio,source,link,form,meta,input"):
        tag, get = node.tag or "", node.attributes.get
        src = urls.resolve(base, href) if (href := get("src") or get("href") or get("action")) else None
        kind = _ASSETS.get(tag) or ("form" if tag == "form" else None)
        if tag == "img":
            alt = (get("alt") or "") if "alt" in node.attrs else None
            rows["images"].append(
                (src, alt, _pixels(get("width")), _pixels(get("height")), get("loading"), _position(node))
            )
        elif tag == "script" and "ld+json" in (get("type") or ""):
            rows["structured_data"] += structured.json_ld(node.text())
        elif tag == "link":
            rel = (get("rel") or "").lower().split()
            kind = "style" if "stylesheet" in rel else None
            if "canonical" in rel and src:
                canonicals.append(src)
        elif tag == "meta":
            descriptions += (get("name") or "").lower() == "description"
            viewport |= (get("name") or "").lower() == "viewport"
        elif tag == "input":
            password |= (get("type") or "").lower() == "password"
        if kind and src:
            rows["assets"].append((kind, src))
    rows["structured_data"] += [structured.microdata(node, base) for node in tree.css("[itemscope]:not([itemprop])")]
    titles = len(tree.css("title:not(svg *)"))
    rows["facts"] = [(titles, descriptions, list(dict.fromkeys(canonicals)), viewport, password)]
    return rows
