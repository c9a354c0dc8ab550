"""The links that a crawl never requests: files that are not documents, copies of a page's source, and actions."""

import re
from urllib.parse import unquote

from ada_url import URL

from ..url_authority import SIGN_OUT_WORD, is_sign_out_url

# A page can be named `Node.js` or `setup.py`, so the response's media type decides for source code.
_FILE_NAME = re.compile(
    r"\.(7z|aac|apk|avi|avif|bmp|bz2|css|deb|dmg|eot|exe|flac|gif|t?gz|heic|ico|ics|iso|jar|jpe?g|m4[av]|mkv|mov"
    r"|mp[34]|msi|og[gv]|otf|png|rar|rpm|svgz?|tar|tiff?|ttf|wasm|wav|web[mp]|whl|woff2?|xz|zip|zst)$",
    re.I,
)
_SOURCE_COPY_PATH = re.compile(r"/_sources/|\.(rst|md|ipynb)\.txt$|\.html?\.md$|/llms(-\w+)?\.txt$", re.I)
_SOURCE_FILE_SUFFIX = re.compile(r"(/index)?\.(mdx?|rst|adoc|txt)$", re.I)
_PAGE_FILE_SUFFIX = re.compile(r"(/index)?\.html?$|/$", re.I)
_SOURCE_COPY_LABEL = re.compile(r"(view|show) (page )?source|page source|(view|open|copy) as markdown", re.I)

_VERB = (
    r"edit|delete|remove|destroy|trash|reply|(up|down|un)?vote|un(like|watch|follow)|(un)?subscribe|cancel|approve"
    r"|reject|revoke|revert|rollback|purge|(de)?activate|toggle|log-?in|sign-?(in|up)|register"
)
_VERB_OR_NOUN = (
    rf"{_VERB}|add|like|watch|follow|flag|report|share|print|reset|(dis|en)able|clear|empty|buy|checkout"
)
_ACTION_QUERY = re.compile(
    rf"[?&;](action|do|op|cmd|act|mode|task)=(({_VERB_OR_NOUN})(?![a-z])|(history|raw|info|diff|revisions|export\w*)(&|$))"
    r"|[?&;](replytocom|add[-_]to[-_](cart|wishlist)|remove_item|\w*nonce|sesskey|_?csrf\w*|authenticity_token"
    r"|_method|veaction|oldid|diff|printable|print|share|delete|remove|unsubscribe|vote)(=|&|$)"
    r"|[?&;]title=Special:",
    re.I,
)
_ID = r"(\d+|[0-9a-f-]{16,})"
_ACTION_PATH = re.compile(
    rf"/{_ID}/({_VERB}|like|follow|flag|share|print)/?$|/({_VERB})([-_]\w+)?/{_ID}/?$|^/({_VERB})(\.php|\.aspx?)?$"
    rf"|/(my)?(account|profile|cart|basket|newsletter|subscription)/({_VERB_OR_NOUN})(/{_ID})?/?$"
    r"|/(unsubscribe|add[-_]to[-_]cart|(delete|close)[-_](my[-_])?account|wp-login\.php)/?$"
    r"|/wp-admin/|/cdn-cgi/|/Special:",
    re.I,
)
_VERB_SEGMENT = re.compile(rf"/({_VERB})([-_]\w+)?(\.php|\.aspx?)?/?$", re.I)
_OPERAND_PARAMETER = re.compile(r"[?&](?!(v|view|version|hl|lang|locale|tabs?|utm_\w+)=)", re.I)
_ACTION_LABEL = re.compile(rf"({_VERB}) (this \w+|my \w+|page|account|all|to cart)", re.I)
_STATIC_PAGE = re.compile(r"\.html?$", re.I)
_MANUAL_PATH = re.compile(r"/(docs?|commands?|cli|reference|manual|guides?)/", re.I)
_ENDPOINT_WORDS = frozenset(
    {
        "account",
        "admin",
        "all",
        "asp",
        "aspx",
        "confirm",
        "do",
        "jsp",
        "my",
        "now",
        "php",
        "session",
        "sso",
        "user",
    }
)


def is_file_url(url: URL) -> bool:
    return bool(_FILE_NAME.search(url.pathname))


def is_source_copy(url: URL, label: str, page: URL) -> bool:
    """Return whether the link leads to the markup from which a page was built."""
    stem, suffix_count = _SOURCE_FILE_SUFFIX.subn("", url.pathname)
    return bool(
        _SOURCE_COPY_PATH.search(url.pathname)
        or _SOURCE_COPY_LABEL.fullmatch(label)
        or (suffix_count and stem == _PAGE_FILE_SUFFIX.sub("", page.pathname))
    )


def is_action_link(url: URL, label: str) -> bool:
    """Return whether a request could change something, or returns a form or another view of the same page.

    A verb alone is no evidence, since a manual has pages such as `/commands/delete`.
    """
    path, query = unquote(url.pathname), unquote(url.search)
    return bool(
        _is_sign_out_link(url, path, label)
        or _ACTION_QUERY.search(query)
        or _ACTION_PATH.search(path)
        or (
            _VERB_SEGMENT.search(path)
            and (_OPERAND_PARAMETER.search(query) or _ACTION_LABEL.fullmatch(label))
        )
    )


def _is_sign_out_link(url: URL, path: str, label: str) -> bool:
    """Stricter than `is_sign_out_url`. Only a static file or a title such as `how-to-log-out` counts as a page."""
    min_title_words = 1 if _MANUAL_PATH.search(path) else 2
    return (
        bool(SIGN_OUT_WORD.fullmatch(label))
        or is_sign_out_url(url.href)
        or any(
            SIGN_OUT_WORD.search(part)
            and not _STATIC_PAGE.search(part)
            and len(set(re.findall("[a-z]+", SIGN_OUT_WORD.sub("", part).lower())) - _ENDPOINT_WORDS)
            < min_title_words
            for part in re.split("[/?&=]", path + url.search)
        )
    )
