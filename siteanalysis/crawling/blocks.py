"""Answers that keep the crawler out, and so are neither broken links nor content."""

import re

from siteanalysis import urls
from siteanalysis.crawling.actions import READING
from siteanalysis.parsing.document import unpack
from siteanalysis.records import Outcome, Visit

_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "sg-captcha")
_CHALLENGE_TITLE = re.compile(
    r"just a moment|attention required|checking your browser|pardon our interruption|ddos-guard|human verification"
    r"|(verify|verifying|making sure|confirm) (that )?you('re| are) (a )?(human|not a (ro)?bot)"
    r"|are you a (robot|human)|(security|robot|bot) (check|verification)\b",
    re.I,
)
_CHALLENGE_BODY = re.compile(
    rb"_cf_chl_|cf-browser-verification|captcha-delivery\.com|px-captcha|_Incapsula_Resource\?[CS]W[UJ]"
    rb"|errors\.edgesuite\.net|<title>\s*(" + _CHALLENGE_TITLE.pattern.encode() + rb")",
    re.I,
)
_CAPTCHA = re.compile(rb"captcha|challenge|turnstile|_cf_chl_|enable (javascript|cookies)", re.I)
_LOGIN_URL = re.compile(
    r"(?:[/=:]|/wp-|/user_?|/service)(?:log|sign)[-_]?(?:in|on)(?:\.\w+|/\w*)?/?(?:[?&;]|$)|/(?:authorize|sso)/?\?",
    re.I,
)
_LOGIN_TITLE = re.compile(r"\b(log|sign)[- ]?(in|on)\b|anmeld|connexion|iniciar sesión|ログイン|登录", re.I)
_PASSWORD = re.compile(rb"""type=["']?password""", re.I)
_SHORT, _FORM_ONLY = 120, 30  # words


def judge_response(visit: Visit, start_of_body: bytes) -> None:
    """Mark a response whose status, headers or error page show a block."""
    status = visit.status
    if status == 999 or any(map(visit.header, _CHALLENGE_HEADERS)) or _CHALLENGE_BODY.search(start_of_body):
        visit.outcome, visit.error = Outcome.CHALLENGE, "the server asked for proof of a human visitor"
    elif status == 429:
        visit.outcome, visit.error = Outcome.RATE_LIMITED, "the server kept asking for fewer requests"
    elif status == 401:
        visit.outcome, visit.error = Outcome.LOGIN, "the server asked for credentials"
    elif status in (302, 303, 307) and _is_login(visit.location) and not _is_login(visit.url):
        visit.outcome, visit.error = Outcome.LOGIN, "redirects to a login page"


def judge_page(visit: Visit) -> None:
    """Mark a 200 that shows a challenge or a login form in place of the page, and drop what it showed."""
    page = visit.page
    if page is None or visit.body is None or (page.word_count or 0) > _SHORT:
        return
    if _CHALLENGE_TITLE.match(page.title or "") and _CAPTCHA.search(unpack(visit.body)):
        visit.outcome, visit.error = Outcome.CHALLENGE, "the server asked for proof of a human visitor"
    elif (
        _LOGIN_TITLE.search(f"{page.title} {page.h1 if (page.word_count or 0) < _FORM_ONLY else ''}")
        and not (_is_login(visit.url) or _LOGIN_TITLE.search(urls.path_and_query(visit.url)))
        and _PASSWORD.search(unpack(visit.body))
    ):
        visit.outcome, visit.error = Outcome.LOGIN, "shows a login form in place of the page"
    else:
        return
    visit.page = visit.body = None


def _is_login(url: str | None) -> bool:
    path = urls.path_and_query(url) if url and urls.is_web(url) else ""
    return bool(_LOGIN_URL.search(path) and not READING.search(path))
