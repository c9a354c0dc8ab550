"""Redaction of credentials from every URL written to the wiki, because wikis are pushed to git remotes."""

import re
from typing import cast

from ..extract.markdown.escaping import CODE_SPAN_PATTERN
from ..url_secrets import PLACEHOLDER, remove_secrets
from ..urls import get_page_key, redact_url
from .capture_log import replace_surrogates

_URL = re.compile(r"(?:\b[a-z][a-z0-9+]{1,15}://|\bwww\.)[^\s<>\"]*[^\s<>\".,;:)']", re.I)
# The target of an inline link, an autolink or a link definition.
_LINK_TARGET = re.compile(
    r"(\]\(<?|\]: <?(?=https?://)|<(?=(?:https?|webcal|feed)://))((?:[^\s()<>]|\((?:[^\s()]|\([^\s()]*\))*+\))++)"
)
_URL_AS_LABEL = re.compile(r"(?<=\[)https?://[^\s\[\]]++(?=\]\()")
_CODE_OR_BARE_URL = re.compile(
    rf"{CODE_SPAN_PATTERN}|(?<![(<\[])(?P<path>https?://[^\s?`]{{1,2000}}+)(?P<query>\?[^\s`|]*[^\s`|.,;:)*'\"])"
)
_KEY_CANDIDATE = re.compile(r"[\w%-]{16,}(?:\.[\w-]{8,})*", re.A)


def redact_json[T](value: T) -> T:
    """Return a copy of the JSON `value` with credentials removed from every URL in it. Tuples become lists."""
    return cast(T, _redact_value(value))


def _redact_value(value: object) -> object:
    if isinstance(value, str):
        return _URL.sub(lambda url: redact_url(url[0]), replace_surrogates(value))
    if isinstance(value, dict):
        return {key: _redact_value(item) for key, item in cast("dict[object, object]", value).items()}
    if isinstance(value, list | tuple):
        return [_redact_value(item) for item in cast("list[object]", value)]
    return value


def redact_markdown(markdown: str, page_url: str) -> str:
    """Redact the link targets in `markdown`, and the query of a URL in prose. Code is left unchanged.

    A same-page link repeats `page_url`. Its tracking parameters are removed; otherwise the text of a page
    would differ for each referrer.
    """
    base_url = page_url.partition("#")[0]
    canonical_url = get_page_key(base_url) if "?" in base_url else base_url
    redacted_base_url, secrets = remove_secrets(base_url)

    def redact_link(link: re.Match[str]) -> str:
        url, separator, anchor = link[2].partition("#")
        target, link_secrets = remove_secrets(
            (canonical_url if url == base_url else url) + separator + anchor
        )
        secrets.extend(link_secrets)
        return link[1] + target

    markdown = _URL_AS_LABEL.sub(lambda label: redact_url(label[0]), markdown)
    # The text may repeat the page's own URL, or the key of a link, outside a link target.
    markdown = _LINK_TARGET.sub(redact_link, markdown).replace(base_url, redacted_base_url)
    if "?" in markdown:
        markdown = _CODE_OR_BARE_URL.sub(_redact_bare_url, markdown)
    if keys := {secret.value for secret in secrets if not secret.is_guessable}:
        return _KEY_CANDIDATE.sub(lambda word: PLACEHOLDER if word[0] in keys else word[0], markdown)
    return markdown


def _redact_bare_url(match: re.Match[str]) -> str:
    """A user name and password in prose are an example of the syntax, so they stay."""
    if not match["query"] or not (secrets := remove_secrets(match["path"] + match["query"])[1]):
        return match[0]
    query = match["query"]
    for secret in secrets:
        query = query.replace(f"={secret.value}", "=")
    return match["path"] + query
