"""URLs that change something when they are requested."""

import re
from functools import lru_cache
from urllib.parse import unquote

from siteanalysis import urls

_VERBS = "trash|untrash|delete|destroy|remove|purge|spam|approve|unapprove|unsubscribe|vote|upvote|downvote"
_ADD = "add[-_]?to[-_]?(?:cart|basket|bag|wish[-_]?list|compare)"
_LEAVE = "(?:log|sign)[-_]?(?:out|off)"
_COMMAND = "[?&;](?:action|act|a|do|op|cmd|task|mode|route)="
_ID = r"(?:\d+|[\da-f-]{24,})"
_NO_DATE = r"(?<!/(?:19|20)\d\d)(?<!/(?:19|20)\d\d/\d\d)(?<!/(?:19|20)\d\d/\d\d/\d\d)"

# Where a word such as "logout" is the subject of a page.
READING = re.compile(r"/(docs?|documentation|help|guides?|manual|reference|blog|tags?|topics?|kb|faq|wiki)/[^?:]*$")

_ALWAYS = re.compile(
    rf"""
    [?&;](?:{_ADD}|remove[-_](?:item|from[-_]\w+)|(?:empty|clear)[-_]cart)(?:[=&]|$)
    | [?&;](?:(?:[\w-]*(?:wp|[-_]))?nonce|_?csrf\w*|_token|authenticity_token|sesskey|form_key)=[^&]
    | [?&;](?:delete|del|remove|trash)(?:_?id)?={_ID}(?:&|$)
    | {_COMMAND}(?:\w+/cart[/.])?(?:{_ADD}|{_VERBS}|add|buy[-_]now)(?:[-_]\w+)?(?:&|$)
    | /(?:cart|basket)(?:\.\w+)?/?\?(?:.*&)?(?:add|update)=
    | ^(?:/[a-z]{{2}}(?:-[a-z]{{2}})?|/shop|/store)?(?:/checkout)?/(?:cart|basket|wishlist)
        /(?:add|change|update|remove|delete|clear)(?:\.\w+)?(?:[/?]|$)
    | ^/(?:{_ADD}|unsubscribe)/?(?:\?|$)
    | /(?:{_ADD}|{_VERBS}|(?:cart|basket)/add)(?:\.php|\.aspx?)?(?:/{_ID}/?(?:\?|$)|/?\?(?:\w*id|token|item|product)=)
    | /{_ID}{_NO_DATE}/(?:{_ADD}|{_VERBS})/?(?:\?|$)
    """,
    re.I | re.X,
)
_SIGNED_IN = re.compile(
    rf"""
    /(?:\w+_)?{_LEAVE}(?:\.\w+|/\w+)?/?(?:\?|$)
    | Special:UserLogout | {_COMMAND}[\w./]*{_LEAVE} | [?&]{_LEAVE}(?:[=&]|$)
    | /[^/]+/[^/]+{_NO_DATE}/(?:{_VERBS})/?(?:\?|$)
    """,
    re.I | re.X,
)
_HINT = re.compile(rf"[?;%]|add|cart|basket|wishlist|out|off|{_VERBS}")


@lru_cache(maxsize=1024)  # asked when a URL is queued, and again before it is sent
def is_action(url: str, *, signed_in: bool) -> bool:
    """Whether requesting a URL would fill a cart, delete something or end a session, rather than show a page."""
    path = urls.path_and_query(url)
    if not _HINT.search(path.lower()):
        return False
    path = unquote(path)
    is_reading = READING.search(path) and "/admin/" not in path
    return bool(_ALWAYS.search(path) or (signed_in and not is_reading and _SIGNED_IN.search(path)))
