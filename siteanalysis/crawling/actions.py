"""URLs that change something when they are requested."""

import re
from urllib.parse import unquote

from siteanalysis import urls

_VERBS = "trash|untrash|delete|destroy|remove|purge|spam|approve|unapprove|unsubscribe|vote|upvote|downvote"
_ADD = "add[-_]?to[-_]?(?:cart|basket|bag|wish[-_]?list|compare)"
_LEAVE = "(?:log|sign)[-_]?(?:out|off)"
_COMMAND = "[?&;](?:action|act|do|op|cmd|task|mode|route)="

_ACTION = re.compile(
    rf"""
    [?&;](?:{_ADD}|remove[-_](?:item|from[-_]\w+)|(?:empty|clear)[-_]cart)(?:[=&]|$)
    | [?&;](?:[\w-]*nonce|_?csrf\w*|_token|authenticity_token|sesskey|form_key)=[^&]
    | {_COMMAND}(?:{_ADD}|{_VERBS}|add|buy[-_]now)(?:[-_]\w+)?(?:&|$)
    | ^(?:/[a-z]{{2}}(?:-[a-z]{{2}})?|/shop|/store)?(?:/checkout)?/(?:cart|basket|wishlist)
        /(?:add|change|update|remove|delete|clear)(?:\.\w+)?(?:[/?]|$)
    | ^/(?:{_ADD}|unsubscribe)/?(?:\?|$)
    | /(?:{_ADD}|{_VERBS}|(?:cart|basket)/add)(?:\.php|\.aspx?)?(?:/\d+/?(?:\?|$)|/?\?(?:\w*id|token|item|product)=)
    | /\d+(?<!/(?:19|20)\d\d/\d\d)(?<!/(?:19|20)\d\d/\d\d/\d\d)/(?:{_ADD}|{_VERBS})/?(?:\?|$)
    """,
    re.I | re.X,
)
_LOGOUT = re.compile(
    rf"/(?:\w+_)?{_LEAVE}(?:\.(?!html?)\w+|/\w{{16,}})?/?(?:\?|$)|^/{_LEAVE}\.html?|Special:UserLogout"
    rf"|{_COMMAND}[\w./]*{_LEAVE}|[?&]{_LEAVE}(?:[=&]|$)",
    re.I,
)
_READING = re.compile(r"/(docs?|documentation|help|guides?|manual|reference|blog|tags?|topics?|kb|faq|wiki)/[^?:]*$")
_HINT = re.compile(rf"[?;%]|add|cart|basket|wishlist|out|off|{_VERBS}")


def is_action(url: str, *, signed_in: bool) -> bool:
    """Whether requesting a URL would fill a cart, delete something or end a session, rather than show a page."""
    path = urls.path_and_query(url)
    if not _HINT.search(path.lower()) or _READING.search(path := unquote(path)):
        return False
    return bool(_ACTION.search(path) or (signed_in and _LOGOUT.search(path)))
