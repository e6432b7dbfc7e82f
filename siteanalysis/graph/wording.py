"""How pages say that there is nothing there. Phrases match whole headings and sentences, never a topic within one."""

import re

import polars as pl

_LONGEST = 600  # characters that are read
_APOLOGY = (
    r"((o+ps|whoops|uh.oh|sorry|we.re sorry|we are sorry|unfortunately|ups|hoppla|leider|désolé|lo sentimos|"
    r"desculpe|spiacenti|извините|к сожалению|抱歉|对不起|很抱歉|申し訳ありません|申し訳ございません)"
    r"\W*(but )?)*"
)
_ERROR = r"(http |error |fehler |erreur |errore |erro |fout |błąd |ошибка )?(404|410)( error| fehler|エラー|错误)?"
_THING = r"(page|file|product|article|item|post|content|resource|document|url|listing|category|job|user|profile)"
_MISSING = (
    r"((was |is )?not found|(can.t|cannot|can not|could not|couldn.t) be found|(does not|doesn.t) exist|"
    r"no longer exists|(is )?(no longer|not) available|(is )?unavailable|(has been|was) (removed|deleted))"
)
_STATEMENTS = [
    rf"((this|that|the) )?(requested )?{_THING} {_MISSING}",
    r"not found|nothing (was )?found|(there.s |there is )?nothing here|no such (page|product|article|item)",
    r"no (results|products|posts|items|articles)( were)? found",
    r"we (can.t|cannot|could not|couldn.t) find (that|this|the) page",
    r"((diese|die) )?(seite|produkt|artikel) (wurde |konnte )?(leider )?nicht (gefunden( werden)?|(mehr )?verfügbar)",
    r"(diese |die )?seite existiert nicht( mehr)?|(nicht|nichts) gefunden",
    r"(cette )?(page|produit|article) (est )?(introuvable|non trouvée?|n.existe (pas|plus))",
    r"(p[aá]gina|producto|produto|artículo) (no|não) (fue |foi )?encontrad[ao]|(esta|la) página no existe",
    r"(pagina|prodotto) non trovat[ao]|pagina niet gevonden|nie znaleziono strony|strona nie (istnieje|znaleziona)",
    r"sidan (hittades inte|kunde inte hittas)|siden (blev|ble) ikke (fundet|funnet)|sivua ei löytynyt",
    r"stránka (nebyla )?(ne)?nalezena|sayfa bulunamadı|halaman tidak ditemukan|không tìm thấy trang",
    r"(страница|товар) не найдена?|ничего не найдено|сторінк[ау] не знайден[ао]|η σελίδα δεν βρέθηκε",
    r"(お探しの|指定された)?(ページ|商品|記事)[がは]見つかりません(でした)?",
    r"(页面|頁面|网页|網頁)(未找到|不存在|找不到)|(找不到|未找到)(该|此)?(页面|頁面|网页|網頁)",
    r"페이지를 찾을 수 없습니다|الصفحة غير موجودة|הדף לא נמצא|पृष्ठ नहीं मिला|ไม่พบหน้า(นี้|ที่ต้องการ)?",
]
_STATEMENT = rf"{_APOLOGY}({_ERROR}\W*)?({'|'.join(_STATEMENTS)})(\W*{_ERROR})?"
_SENTENCES = [
    rf"(the|this|that) (requested {_THING}( \S+)?|{_THING} (that )?you\b.{{0,40}}?) "
    rf"({_MISSING}|(might|may) have been (re)?moved)",
    rf"we (can.t|cannot|could not|couldn.t)( seem to)? find (what you|(the|that|this) {_THING})",
    r"it (looks like|seems) (nothing was found|we can.t find what)",
    r"die (angeforderte|gesuchte|gewünschte) seite .{0,30}(nicht gefunden|existiert (leider )?nicht)",
    r"la page (que vous \w+|demandée) .{0,10}(introuvable|n.existe (pas|plus))",
    r"(la|a) p[aá]gina (que|solicitada).{0,30} (no|não) (existe|se encuentra|foi encontrada)",
    r"запрашиваемая страница не (найдена|существует)",
    r"お探しの(ページ|商品|記事)は.{0,40}(見つかりません|削除)|[您你].{0,6}的(页面|頁面)不存在",
]

# A title is often "message | site name".
_SEPARATOR = r"\s[-–—·•»/:]+\s|[|｜]"
_HEADING = rf"^\W*({_STATEMENT}|{_APOLOGY}{_ERROR})\W*$"
_TEXT = rf"(?m)(^|[.!。]\s*)({_STATEMENT} ?([.!。]|$)|{_APOLOGY}({'|'.join(_SENTENCES)}))"
# One of these is in any match, which spares most pages the patterns above.
_CUES = (
    "404|410|not |n't|n’t|no |nothing|unavailable|removed|deleted|moved|nicht|trouv|exist|encontra|encuentra|trovat|"
    "gevonden|znalez|istnieje|hitta|ikke|löyty|nalezena|bulunama|ditemukan|tìm thấy|найден|существует|βρέθηκε|"
    "見つかり|削除|找|不存在|찾을|موجودة|נמצא|मिला|ไม่พบ"
)


def error_headings(headings: pl.Series) -> pl.Series:
    """Whether each title or heading is an error message, apart from any name of the site."""
    return _matches(headings.str.replace_all(_SEPARATOR, "\n"), f"(?m){_HEADING}")


def error_texts(texts: pl.Series) -> pl.Series:
    """Whether a sentence of each text tells the reader that the page is missing."""
    return _matches(texts, _TEXT)


def _matches(texts: pl.Series, pattern: str) -> pl.Series:
    lower = texts.str.head(_LONGEST).str.to_lowercase()
    suspects = lower.filter(lower.str.contains(_CUES)).unique()
    # Polars would take a tenth of a second to compile these patterns.
    errors = pl.Series([text for text in suspects if re.search(pattern, text)], dtype=pl.String)
    return lower.is_in(errors.implode()).fill_null(False)
