"""Titles, descriptions and headings of indexable pages."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.auditing.spelling import series

titles, descriptions, headings = category("titles"), category("descriptions"), category("headings")

TITLE_WIDTH = 70
DESCRIPTION_WIDTH = 170
DESCRIPTION_MINIMUM = 30
_HABIT = 10  # pages with the same slip in their headings, which then comes from a template
_ENDING = r"( [|—–·•»] [^|—–·•»]+| - [^-|—–·•»]+| \([^()]+\))$"
_PLACEHOLDER = (
    r"(?i)^(untitled( document| page)?|no title|<no title>|title|page title|document|new page|home|home ?page"
    r"|react app|vite( \+ \w+)*( app)?|create next app|my site|undefined)$|^\{\{.*\}\}$"
)

title, description = pl.col("title"), pl.col("description")


def _width(text: pl.Expr) -> pl.Expr:
    """Length as a search result shows it, where East Asian characters are twice as wide and accents take no room."""
    wide = text.str.count_matches(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
    return text.str.len_chars() + wide - text.str.count_matches(r"\p{Mn}")


def _absent(seen: Evidence, column: str) -> pl.LazyFrame:
    return seen.indexable.filter(pl.col(column).fill_null("") == "")


def _repeated(seen: Evidence, column: str, among: pl.Expr) -> pl.LazyFrame:
    """Hits for a text that distinct pages share. Copies, translations and the parts of a series count as one page."""
    text = pl.col(column)
    pages = (
        seen.indexable.select("id", "url", text)
        .filter(text != "", among)
        .filter(text.is_duplicated())
        .join(seen.duplicates.select("id", "text_hash"), on="id", how="left")
        .join(seen.translations, on="id")
        .with_columns(series=series(pl.col("url")), alike=pl.coalesce("text_hash", "url"))
        .sort("id")
    )
    # Of each family that shares the text, one page stands for the rest.
    for family in ("series", "alike", "translation"):
        pages = pages.filter(pl.struct(text, family).is_first_distinct())
    url = pl.col("url")
    other = pl.when(url == url.first()).then(url.last()).otherwise(url.first()).over(column)
    rows = pages.filter(text.is_duplicated()).with_columns(other=other)
    return hits(rows, pl.format(f'The {column} "{{}}" is also that of {{other}}.', text.str.head(200)), cause=text)


@titles("error", "Search results, tabs and bookmarks have no name for the page.", "Add a <title> that says what it is.")
def title_missing(seen: Evidence) -> pl.LazyFrame:
    return hits(_absent(seen, "title"), "No <title>, or an empty one.")


@titles("warning", "Different pages look the same in search results.", "Give each page a title of its own.")
def title_duplicate(seen: Evidence) -> pl.LazyFrame:
    return _repeated(seen, "title", ~title.str.contains(_PLACEHOLDER))


@titles("warning", "The title is a default that says nothing of the page.", "Name the page's subject and the site.")
def title_placeholder(seen: Evidence) -> pl.LazyFrame:
    return hits(seen.indexable.filter(title.str.contains(_PLACEHOLDER)), 'The title is "{title}".', cause=title)


@titles(
    "notice", f"Search results cut a title of over {TITLE_WIDTH} characters.", "Shorten it, with the subject first."
)
def title_too_long(seen: Evidence) -> pl.LazyFrame:
    rows = seen.indexable.filter(_width(title) > TITLE_WIDTH)
    # Titles that would fit without the site's name are the template's fault.
    ending = pl.when(_width(title.str.replace(_ENDING, "")) <= TITLE_WIDTH).then(title.str.extract(_ENDING, 0))
    detail = pl.format('{} characters: "{}".', title.str.len_chars(), title.str.head(200))
    hint = pl.format(' It fits without "{}".', ending.str.strip_chars())
    return hits(rows, pl.concat_str(detail, hint, ignore_nulls=True), cause=ending)


@titles("warning", "Of several titles, only the first counts.", "Keep one <title>.")
def title_multiple(seen: Evidence) -> pl.LazyFrame:
    return hits(seen.on_indexable(seen.content.facts).filter(pl.col("titles") > 1), "{titles} <title> elements.")


@descriptions(
    "warning",
    "Search results and link previews show whatever text they find.",
    'Add a <meta name="description"> that sums up the page.',
)
def description_missing(seen: Evidence) -> pl.LazyFrame:
    return hits(_absent(seen, "description").filter(~pl.col("paginated")), "No meta description, or an empty one.")


@descriptions("warning", "Different pages make the same pitch in search results.", "Describe each page by itself.")
def description_duplicate(seen: Evidence) -> pl.LazyFrame:
    return _repeated(seen, "description", pl.lit(True))


@descriptions(
    "notice",
    f"Search results cut a description of over {DESCRIPTION_WIDTH} characters.",
    "Shorten it to a sentence or two.",
)
def description_too_long(seen: Evidence) -> pl.LazyFrame:
    rows = seen.indexable.filter(_width(description) > DESCRIPTION_WIDTH)
    detail = pl.format('{} characters: "{}…".', description.str.len_chars(), description.str.head(80))
    return hits(rows, detail, cause=description)


@descriptions(
    "notice",
    f"A description of under {DESCRIPTION_MINIMUM} characters gives no reason to click.",
    "Say in a full sentence what the page offers.",
)
def description_too_short(seen: Evidence) -> pl.LazyFrame:
    rows = seen.indexable.filter(_width(description).is_between(1, DESCRIPTION_MINIMUM - 1))
    return hits(rows, 'The description is "{description}".', cause=description)


@descriptions("warning", "Search engines may show either of several descriptions.", "Keep one.")
def description_multiple(seen: Evidence) -> pl.LazyFrame:
    rows = seen.on_indexable(seen.content.facts).filter(pl.col("descriptions") > 1)
    return hits(rows, "{descriptions} meta descriptions.")


@headings(
    "warning", "Readers and screen readers look to the <h1> for the page's subject.", "Make the main heading an <h1>."
)
def h1_missing(seen: Evidence) -> pl.LazyFrame:
    named = seen.content.headings.lazy().filter(pl.col("level") == 1, pl.col("text") != "")
    rows = _absent(seen, "h1").filter(pl.col("word_count") > 0).join(named, on="id", how="anti")
    return hits(rows, "No <h1>, or an empty one.")


@headings("notice", "Several <h1>s blur the page's subject.", "Keep one <h1>, and make the others <h2>.")
def h1_multiple(seen: Evidence) -> pl.LazyFrame:
    text = pl.col("text")
    named = seen.on_indexable(seen.content.headings).filter(pl.col("level") == 1, text != "")
    # One heading written twice, for phones and for desktops, shows once.
    named = named.filter(pl.struct("id", text).is_first_distinct()).filter(pl.col("id").is_duplicated())
    # One that many pages have is the template's, such as the site's name.
    count = pl.col("count")
    rows = (
        named.with_columns(count=pl.len().over(text))
        .group_by("id")
        .agg(
            pl.len(),
            first=text.head(2).str.join('" and "'),
            usual=text.filter(count == count.max(), count >= _HABIT).first(),
        )
    )
    return hits(rows, '{len} <h1>s, starting with "{first}".', cause="usual")


@headings(
    "notice",
    "A skipped level breaks the outline by which screen readers move.",
    "Go down one level at a time, and set the size in CSS.",
)
def heading_skip(seen: Evidence) -> pl.LazyFrame:
    level, page = pl.col("level").cast(pl.Int32), pl.col("id")
    outline = seen.content.headings.lazy().with_columns(above=level.shift())
    skips = outline.filter(page == page.shift(), level > pl.col("above") + 1).filter(page.is_first_distinct())
    detail = pl.format('<h{above}> is followed by <h{level}> "{}".', pl.col("text").str.head(80))
    habit = pl.when(pl.len().over("above", "level") >= _HABIT).then(pl.format("{above} {level}"))
    return hits(seen.on_indexable(skips), detail, cause=habit)
