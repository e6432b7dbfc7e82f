"""Which blocks of a page are its main content, judged from that page alone.

Losing content costs a reader more than keeping a stray line does, so a block goes only when there is a sign against it.
"""

import re
from collections import Counter
from itertools import accumulate, compress
from operator import mul

from siteanalysis.parsing import hints
from siteanalysis.parsing.outline import CODE, Outline

Span = tuple[int, int]
Region = tuple[int, int, str]  # start, end and hint

MARKED = 2  # in place of 1 on a page whose <main> was believed

_SENTENCE = 30  # characters outside links that make a block prose; shorter blocks weigh half
_ARTICLE = 2000  # characters of prose; comments beside as much are not what the page is about
_LIKELY_LIMIT = 0.5  # the share of the prose past which an element is content, whatever its name
_POSSIBLE_LIMIT = 0.5  # the same, for all elements of one name together
_MAIN_SHARE = 0.1  # of the prose, that a <main> without the title must hold to be believed
_CONTENT_SHARE = 0.5  # the same for an article
_LINKED = 0.7  # the share of a region inside links that makes it a menu
_MENU_SHARE = 0.15  # of the text; where more than that is inside links, links are the content
_RELATED = re.compile(
    r"(related|similar|recommended|popular) (\w+ )?(posts|articles|stories|threads|products|content)$"
    r"|you (may|might) also like|share this|leave a (reply|comment)$|about the author$",
    re.IGNORECASE,
).match


def main_blocks(page: Outline) -> bytearray:
    """MARKED or 1 for each block of the main content, and 0 for the others. A page with any text has some."""
    selection = _Selection(page)
    selection.drop_surroundings()
    marked = selection.narrow_to_main()
    selection.drop_extras()
    selection.narrow_to_article()
    selection.drop_menus()
    if 1 not in selection.kept:
        return bytearray([1]) * len(page.texts)
    return selection.kept.replace(b"\1", bytes([MARKED])) if marked else selection.kept


class _Selection:
    """The blocks still kept. Sums over a span come from running totals, so each step takes linear time."""

    def __init__(self, page: Outline) -> None:
        self.page = page
        self.kept = bytearray([1]) * len(page.texts)
        self.sizes = list(map(len, page.texts))
        plain = map(int.__sub__, self.sizes, page.linked)
        self.prose = [size if size >= _SENTENCE else size // 2 for size in plain]
        self._totals: list[int] = []
        hint = hints.hint
        self.regions: list[Region] = [  # outer ones first
            (start, end, found)
            for node, start, end in reversed(page.regions)
            if (found := hint(node) or (1 < page.kinds[start] < 7 and end - start > 1 and self._is_related(start)))
        ]
        mains = [(start, end) for start, end, found in self.regions if found == hints.MAIN]
        self.main = max(mains, key=lambda span: self.weight(*span), default=None)
        self.title = self._find_title()

    def _is_related(self, heading: int) -> str | None:
        return "related" if _RELATED(self.page.texts[heading]) else None

    def _find_title(self) -> int:
        """The first <h1> in <main>, or else on the page. One that is all link is a logo. -1 without any."""
        titles = [n for n, kind in enumerate(self.page.kinds) if kind == 1 and self.page.linked[n] < self.sizes[n]]
        start, end = self.main or (0, 0)
        return next((n for n in titles if start <= n < end), titles[0] if titles else -1)

    def weight(self, start: int = 0, end: int = -1) -> int:
        """The kept prose in a span, or on the page."""
        self._totals = self._totals or self._running(self.prose)
        return self._totals[end] - self._totals[start]

    def _running(self, values: list[int]) -> list[int]:
        return [0, *accumulate(map(mul, values, self.kept))]

    def _drop(self, spans: list[Span]) -> None:
        for start, end in spans:
            if self.kept.find(1, start, end) >= 0:
                self.kept[start:end] = bytes(end - start)
                self._totals = []

    def _is_core(self, start: int, end: int) -> bool:
        return start <= self.title < end or (self.main is not None and start <= self.main[0] and self.main[1] <= end)

    def _narrow(self, start: int, end: int) -> None:
        titled = self.title >= 0 and self.kept[self.title]
        self._drop([(0, start), (end, len(self.kept))])
        if titled and self.title < start:
            self.kept[self.title] = 1
            self._totals = []

    def drop_surroundings(self) -> None:
        """Navigation, footers, sidebars and the site's header."""
        menus = [start for start, _, found in self.regions if found == "<nav>"]
        spans = []
        for start, end, found in self.regions:
            if found == hints.HEADER:
                # The <h1> of a header that holds the menu and comes before <main> is the name of the site.
                before = end <= self.main[0] if self.main else end <= self.title or (start == 0 and self.title < 0)
                if before and (not self._is_core(start, end) or any(start <= menu < end for menu in menus)):
                    spans.append((start, end))
            elif not self._is_core(start, end) and (
                found in hints.CERTAIN
                or (found == "<aside>" and (self.main is not None or self.title >= 0))
                or (found in hints.LIKELY and self.weight(start, end) <= _LIKELY_LIMIT * self.weight())
            ):
                spans.append((start, end))
        self._drop(spans)

    def narrow_to_main(self) -> bool:
        """Keep only <main>, if there is one to believe."""
        if self.main is None:
            return False
        start, end = self.main
        believed = start <= self.title < end or self.weight(start, end) >= _MAIN_SHARE * self.weight()
        if believed:
            self._narrow(start, end)
        return believed

    def drop_extras(self) -> None:
        """Share buttons, comments, related posts and the like, unless the page consists of them."""
        regions = [region for region in self.regions if region[2] in hints.POSSIBLE]
        if not regions:
            return
        covered: Counter[str] = Counter()
        outermost: dict[str, int] = {}
        for start, end, found in regions:
            if end <= outermost.get(found, end):
                covered[found] += self.weight(start, end)
                outermost[found] = start
        code = [0, *accumulate(kind == CODE for kind in self.page.kinds)]
        spans = []
        for start, end, found in regions:
            rest = self.weight() - covered[found]
            if found in hints.COMMENTS and rest > _ARTICLE:
                extra = True
            elif found in hints.DETAILS and rest <= _ARTICLE:
                extra = False
            else:
                extra = covered[found] <= _POSSIBLE_LIMIT * self.weight() and code[start] == code[end]
            if extra and not self._is_core(start, end):
                spans.append((start, end))
        self._drop(spans)

    def narrow_to_article(self) -> None:
        """Keep only the element that is marked as the article, if the page is one. A list or a thread has many."""
        total = self.weight()
        marked = [region for region in self.regions if region[2].startswith(hints.CONTENT) and self.weight(*region[:2])]
        alike = Counter(found for _, _, found in marked)
        span = None
        for start, end, found in marked:
            inside = span is None or span[0] <= start < span[1]
            if inside and alike[found] == 1 and self.weight(start, end) > max(_CONTENT_SHARE * total, _ARTICLE / 2):
                span, total = (start, end), self.weight(start, end)
        if span:
            self._narrow(*span)

    def drop_menus(self) -> None:
        """Groups of links that come before the first sentence or after the last, outside <main>."""
        solid = [n for n in compress(range(len(self.kept)), self.kept) if self.prose[n] >= _SENTENCE or n == self.title]
        if self.main or not solid:
            return
        first, last = solid[0], solid[-1]
        if (heading := next((n for n in range(first) if self._is_heading(n)), None)) is not None:
            first = heading
        sizes, linked = self._running(self.sizes), self._running(self.page.linked)
        if linked[-1] - linked[first] >= _MENU_SHARE * sizes[-1]:
            last = len(self.kept)
        self._drop(
            [
                (start, end)
                for _, start, end in self.page.regions
                if (end <= first or start > last)
                and linked[end] - linked[start] > _LINKED * (sizes[end] - sizes[start])
            ]
        )

    def _is_heading(self, block: int) -> bool:
        return bool(self.kept[block] and 0 < self.page.kinds[block] < 3 and not self.page.linked[block])
