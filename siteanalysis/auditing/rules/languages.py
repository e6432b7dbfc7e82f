"""The language of a page, and its hreflang links to other versions."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.auditing.standing import answer

rule = category("languages")

# ISO 639-1, and iw, the former code of Hebrew that search engines still use
_LANGUAGES = """
    aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz ee el
    en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig ii ik io is it iu iw
    ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na
    nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so
    sq sr ss st su sv sw ta te tg th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
# ISO 3166-1, and xk, which is in common use for Kosovo
_REGIONS = """
    ad ae af ag ai al am ao aq ar as at au aw ax az ba bb bd be bf bg bh bi bj bl bm bn bo bq br bs bt bv bw by bz
    ca cc cd cf cg ch ci ck cl cm cn co cr cu cv cw cx cy cz de dj dk dm do dz ec ee eg eh er es et fi fj fk fm fo
    fr ga gb gd ge gf gg gh gi gl gm gn gp gq gr gs gt gu gw gy hk hm hn hr ht hu id ie il im in io iq ir is it je
    jm jo jp ke kg kh ki km kn kp kr kw ky kz la lb lc li lk lr ls lt lu lv ly ma mc md me mf mg mh mk ml mm mn mo
    mp mq mr ms mt mu mv mw mx my mz na nc ne nf ng ni nl no np nr nu nz om pa pe pf pg ph pk pl pm pn pr ps pt pw
    py qa re ro rs ru rw sa sb sc sd se sg sh si sj sk sl sm sn so sr ss st sv sx sy sz tc td tf tg th tj tk tl tm
    tn to tr tt tv tw tz ua ug um us uy uz va vc ve vg vi vn vu wf ws xk ye yt za zm zw
"""


def _among(codes: str, code: pl.Expr) -> pl.Expr:
    return pl.lit(codes).str.contains(code, literal=True)


def _is_code(code: pl.Expr) -> pl.Expr:
    """Whether it is a language, then perhaps a script and a region. Three-letter languages pass by their shape."""
    parts = code.str.to_lowercase().str.extract_groups(
        r"^([a-z]{2,3})(?:-[a-z]{4})?(?:-([a-z]{2})|-\d{3})?(?:-x-.+|-\w{5,8})?$"
    )
    language, region = parts.struct[0], parts.struct[1]
    known = _among(_LANGUAGES, language) | (language.str.len_bytes() == 3)
    return (known & _among(_REGIONS, region).fill_null(True)).fill_null(False)


def _alternates(seen: Evidence) -> pl.LazyFrame:
    """The hreflang links of indexable pages, with what is known of each target."""
    links = seen.on_indexable(seen.scan("hreflang")).with_columns(href=seen.capture.url_of("target"))
    return links.join(seen.targets, left_on="target", right_on="to_id", how="left")


@rule("notice", "Screen readers and translators must guess the language.", 'Set it, as in <html lang="en">.')
def lang_missing(seen: Evidence) -> pl.LazyFrame:
    rows = seen.indexable.filter(pl.col("lang").fill_null("") == "")
    return hits(rows, "No lang attribute on <html>.", cause=pl.lit("template"))


@rule("warning", "Browsers do not know the page's language code.", "Use a code such as en, pt-BR or zh-Hant.")
def lang_invalid(seen: Evidence) -> pl.LazyFrame:
    lang = pl.col("lang")
    unknown = seen.indexable.select(lang.unique()).filter(lang != "", ~_is_code(lang))
    return hits(seen.indexable.join(unknown, on="lang"), 'The language is "{lang}".', cause=lang)


@rule(
    "warning",
    "Search engines ignore an hreflang whose code they do not know.",
    "Use a language and perhaps a country, such as en or en-GB, or x-default.",
)
def hreflang_invalid(seen: Evidence) -> pl.LazyFrame:
    code = pl.col("hreflang")
    unknown = (
        seen.scan("hreflang").select(code.unique()).filter(~_is_code(code), code.str.to_lowercase() != "x-default")
    )
    rows = _alternates(seen).join(unknown, on="hreflang")
    return hits(rows, 'hreflang="{hreflang}", for {href}, is not a known code.', target="href", cause=code)


@rule(
    "warning",
    "Search engines ignore an alternate that fails, redirects or cannot be indexed.",
    "Name the canonical URL of a working page.",
)
def hreflang_broken(seen: Evidence) -> pl.LazyFrame:
    # The default version may well be a redirect that picks a language.
    moved = pl.col("to_redirect_to").is_not_null() & (pl.col("hreflang").str.to_lowercase() != "x-default")
    unusable = pl.any_horizontal("to_dead", "to_failed", "to_soft_404", "to_excluded", moved)
    return hits(
        _alternates(seen).filter(unusable),
        pl.format("The {hreflang} version, {href}, {}.", answer("to_")),
        target="href",
    )


@rule(
    "warning",
    "Search engines ignore an alternate that does not name the page in return.",
    "List the same versions on every one of them.",
)
def hreflang_no_return(seen: Evidence) -> pl.LazyFrame:
    back = seen.scan("hreflang").select(id=seen.landing("target"), target="id")
    others = _alternates(seen).filter("to_audited", pl.col("id") != pl.col("target"))
    rows = others.join(back, on=["id", "target"], how="anti")
    return hits(rows, "The {hreflang} version, {href}, does not name this page in return.", target="href")


@rule("notice", "A set of versions is incomplete without the page itself.", "Add an hreflang for the page's own URL.")
def hreflang_no_self(seen: Evidence) -> pl.LazyFrame:
    links = _alternates(seen).with_columns(itself=seen.landing("target") == pl.col("id"))
    sets = links.group_by("id").agg(pl.col("itself").any(), codes=pl.col("hreflang").sort().head(8).str.join(", "))
    rows = sets.filter(~pl.col("itself")).join(seen.indexable.filter(~pl.col("mirror")), on="id", how="semi")
    return hits(rows, "Names versions for {codes}, but not itself.")


@rule("warning", "One language cannot have two versions of a page.", "Keep one URL for each code.")
def hreflang_conflict(seen: Evidence) -> pl.LazyFrame:
    links = _alternates(seen).group_by("id", pl.col("hreflang").str.to_lowercase()).agg(pl.col("href").unique().sort())
    rows = links.filter(pl.col("href").list.len() > 1)
    detail = pl.format("The {hreflang} version is both {}.", pl.col("href").list.head(2).list.join(" and "))
    return hits(rows, detail, cause="hreflang")
