"""Seeded blogs, shops and manuals with planted faults, and look-alikes that are no faults."""

import random
import re
from dataclasses import dataclass, field

from serving import Reply, redirect

# Swahili and Georgian are not in the list of error phrases, so only the probes can find their soft 404s.
LANGUAGES = {
    "en": ("etaoinshrdlucm", "Page not found", "Sorry, the page you requested does not exist."),
    "de": ("enisratdhulgäöü", "Seite nicht gefunden", "Bitte prüfen Sie die Adresse noch einmal."),
    "ru": ("оеаинтсрвлкмдп", "Ой, тут пусто", "Попробуйте вернуться на главную и начать заново."),
    "ja": (
        "あいうえおかきくけこさしすせそたちつてと山川田本日月火水木金土人口手",
        "迷子です",
        "トップへ戻ってください。",
    ),
    "sw": ("aiunkmwehtlsyo", "Ukurasa haupatikani", "Samahani, hatukuweza kupata ulichokuwa ukitafuta."),
    "ka": ("აიესრმოლდნვბთგ", "გვერდი ვერ მოიძებნა", "სცადეთ მთავარ გვერდზე დაბრუნება."),
}


@dataclass
class Planted:
    """A site, callable as the routes of a `Server`, and the paths of what is wrong with it."""

    language: str
    seed: int
    marked_up: bool  # whether the template uses <nav>, <main> and <footer>
    pages: dict = field(default_factory=dict)
    endless: dict = field(default_factory=dict)  # from a regex on the path to a function of its match
    menu: list = field(default_factory=list)
    sitemap: list = field(default_factory=list)
    duplicates: set = field(default_factory=set)
    soft404s: set = field(default_factory=set)
    orphans: set = field(default_factory=set)
    traps: dict = field(default_factory=dict)  # from where each begins to its type

    def __post_init__(self):
        self.random = random.Random(self.seed)
        letters, self.error_title, self.error_text = LANGUAGES[self.language]
        lengths = (1, 3) if self.language == "ja" else (2, 9)
        self.space = "" if self.language == "ja" else " "
        self.vocabulary = ["".join(self.random.choices(letters, k=self.random.randint(*lengths))) for _ in range(3000)]
        self.frequencies = [1 / rank for rank in range(3, 3003)]
        self.name, self.sidebar = self.words(2), self.prose(12)

    def words(self, count):
        return self.space.join(self.random.choices(self.vocabulary, self.frequencies, k=count))

    def prose(self, sentences):
        return [self.words(self.random.randint(9, 16)) + "." for _ in range(sentences)]

    def edited(self, sentences, count):
        changed = set(self.random.sample(range(len(sentences)), count))
        return [self.prose(1)[0] if index in changed else old for index, old in enumerate(sentences)]

    def html(self, title, sentences=(), links=(), head=""):
        nav, main, aside, footer = ("nav", "main", "aside", "footer") if self.marked_up else ("div",) * 4
        text = "".join(f"<p>{' '.join(sentences[start : start + 3])}</p>" for start in range(0, len(sentences), 3))
        menu, listed = (
            "".join(f'<li><a href="{href}">{re.sub(r"[^a-z0-9]+", " ", href)}</a></li>' for href in hrefs)
            for hrefs in (["/", *self.menu], links)
        )
        return (
            f'<!doctype html><html lang="{self.language}"><head><title>{title} | {self.name}</title>{head}</head><body>'
            f"<{nav}><ul>{menu}</ul></{nav}><{main}><h1>{title}</h1>{text}<ul>{listed}</ul></{main}>"
            f"<{aside}><p>{'</p><p>'.join(self.sidebar[:-1])}</p></{aside}><{footer}><p>{self.sidebar[-1]}</p></{footer}>"
        )

    def add(self, path, sentences, links=(), title=None, head="", listed=True):
        self.pages[path] = self.html(title or self.words(4), sentences, links, head)
        if listed:
            self.sitemap.append(path)
        return path

    def articles(self, path_of, count):
        """Distinct articles, with copies, edited copies, half-rewritten ones and orphans. Returns those to link to."""
        paths = map(path_of, range(1000))
        texts = [self.prose(self.random.randint(20, 45)) for _ in range(count)]
        originals = [self.add(next(paths), text) for text in texts]
        linked = list(originals)
        for index, (original, text) in enumerate(zip(originals[:12], texts, strict=False)):
            linked.append(self.add(next(paths), self.edited(text, [0, 1, len(text) // 2][index % 3])))
            if index % 3 == 0:
                self.pages[linked[-1]] = self.pages[original]
            if index % 3 < 2:
                self.duplicates |= {original, linked[-1]}
        for title in ("Fixing 404 errors", "Error handling", "404 Not Found", self.error_title + " (FAQ)"):
            linked.append(self.add(next(paths), [self.error_text, *self.prose(25)], title=title))
        linked += [self.add(next(paths), self.prose(1)) for _ in range(8)]
        island = [next(paths), next(paths)]
        self.orphans |= {self.add(path, self.prose(9), island) for path in island}
        self.orphans |= {self.add(next(paths), self.prose(9)) for _ in range(3)}
        return linked

    def not_found(self, folder, render):
        """Unknown paths in a folder answer 200. Returns some to link to."""
        self.endless[f"{folder}[^/?]+/?"] = lambda match: render(match[0])
        gone = [f"{folder}{name}" for name in ("old-offer", "moved-2019", "summer")]
        self.soft404s.update(gone)
        return gone

    def __call__(self, request):
        if request.path == "/sitemap.xml":
            entries = "".join(f"<url><loc>{request.server.origin}{path}</loc></url>" for path in self.sitemap)
            namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
            return Reply(f'<urlset xmlns="{namespace}">{entries}</urlset>', type="application/xml")
        if request.path == "/robots.txt":
            return Reply("User-agent: *\nDisallow: /wp-admin/\nDisallow: /cart\n", type="text/plain")
        if request.path in self.pages:
            return self.pages[request.path]
        matches = ((re.fullmatch(pattern, request.path), render) for pattern, render in self.endless.items())
        return next((render(match) for match, render in matches if match), None)


def blog(language, seed, marked_up=True):
    """Like WordPress: dated posts, real pages of an archive, an endless calendar and a pager that never stops."""
    site = Planted(language, seed, marked_up, menu=["/page/1/", "/wp-admin/", "/events/2024/01/", "/tag/news/page/1/"])
    posts = site.articles(lambda n: f"/{2015 + n % 9}/{n % 12 + 1:02}/{n % 28 + 1:02}/post-{n}/", 40)
    posts += [site.add(f"/?p={number}", site.prose(12)) for number in range(100, 115)]
    suggestions = site.prose(30)

    def missing(path):
        return site.html(site.error_title, [f"{site.error_text} {path}", random.Random(path).choice(suggestions)])

    posts += site.not_found("/guides/", missing) + [site.add(f"/guides/topic-{n}", site.prose(8)) for n in range(6)]
    for number, start in enumerate(range(0, len(posts), 5), 1):
        older = [f"/page/{number + 1}/"] * (start + 5 < len(posts))
        site.add(f"/page/{number}/", site.prose(3), posts[start : start + 5] + older, listed=False)

    def month(match):
        year, index = divmod(int(match[1]) * 12 + int(match[2]), 12)
        return site.html(f"{match[2]} {match[1]}", suggestions[:1], [f"/events/{year}/{index + 1:02}/"])

    site.endless[r"/events/(\d{4})/(\d\d)/"] = month
    site.endless[r"/tag/news/page/(\d+)/"] = lambda m: site.html(
        "news", [], [*posts[:3], f"/tag/news/page/{int(m[1]) + 1}/"]
    )
    site.traps = {"/events/": "calendar_trap", "/tag/": "pagination_loop"}
    site.add("/", site.prose(6))
    return site


def shop(language, seed, marked_up=True):
    """Like Shopify: products linked through collections, canonicals only in the sitemap, and filters without end."""
    site = Planted(language, seed, marked_up, menu=["/collections/all", "/pages/help", "/cart"])
    products = []
    for number in range(30):
        canonical, variant = f"/products/item-{number}", f"/collections/all/products/item-{number}"
        head = f'<link rel="canonical" href="{canonical}">'
        site.pages[variant] = site.pages[site.add(canonical, [*site.prose(2), f"${number + 9}.00"], head=head)]
        site.duplicates |= {canonical, variant}
        products.append(variant)
    filters = [f"{name}={value}" for name in ("colour", "size", "brand", "fit") for value in "abc"]

    def listing(match):
        chosen = set(filter(None, (match[1] or "").split("&")))
        narrower = ["/collections/all?" + "&".join(sorted(chosen | {each})) for each in filters]
        shown = random.Random(match[0]).sample(products, 6) if chosen else products
        return site.html(site.name, [], shown + narrower)

    site.endless[r"/collections/all(?:\?(.*))?"] = listing
    site.traps = {"/collections/all?": "faceted_navigation"}
    gone = site.not_found("/products/", lambda path: site.html(site.error_title, [site.error_text]))
    gone += site.not_found("/pages/", lambda path: redirect("/", 302))
    site.add(
        "/pages/help", site.prose(5), site.articles(lambda n: f"/blogs/news/story-{n}", 20) + gone + ["/pages/faq"]
    )
    site.pages["/pages/faq"] = redirect("/pages/help")
    site.add("/", site.prose(6))
    return site


def manual(language, seed, marked_up=True):
    """Documentation that shows the home page for unknown URLs, with session ids and a relative link that nests."""
    site = Planted(language, seed, marked_up, menu=["/docs/", "/forum/list"])
    articles = site.articles(lambda n: f"/docs/part-{n % 4}/page-{n}.html", 40)
    articles += [site.add(f"/api/item?id={number}", site.prose(2)) for number in range(1, 30)]
    gone = site.not_found("/docs/", lambda path: site.pages["/"])
    translated = site.add("/xx/start.html", site.prose(9))
    site.add(
        "/docs/",
        site.prose(3),
        [*articles, *gone, "/files/"],
        head=f'<link rel=alternate hreflang=fr href="{translated}">',
    )
    threads = {name: site.prose(6) for name in ("list", "rules", "help")}

    def forum(match):
        token = f"{random.Random(match[0]).getrandbits(128):032x}"
        return site.html(match[1], threads[match[1]], [f"/forum/{name}?PHPSESSID={token}" for name in threads])

    site.endless[r"/forum/(list|rules|help)(\?.*)?"] = forum
    site.endless[r"/files/(more/)*"] = lambda match: site.html("files", threads["list"][:1], ["more/"])
    site.traps = {"/forum/": "session_trap", "/files/": "nested_path"}
    site.add("/", site.prose(6))
    return site
