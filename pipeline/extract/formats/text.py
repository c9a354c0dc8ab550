"""Extract non-HTML text formats: plain text, Markdown, JSON, XML and feeds."""

import json
import re
from dataclasses import replace

from lxml import etree
from lxml.etree import _Element as XmlElement  # pyright: ignore[reportPrivateUsage]

from ...models.page import Page
from ..content.metadata import MAX_TITLE_LENGTH
from ..dom.builder import parse_html
from ..encoding import sanitize_text
from ..markdown.blocks import MarkdownWriter
from ..markdown.escaping import (
    escape_line_starts,
    escape_markdown,
    escape_paragraph,
    format_code_block,
    format_heading,
)
from ..markdown.inline import resolve_url
from ..markdown.plain_text import MARKDOWN_PARSER, get_inline_text
from ..markdown.source import sanitize_markdown
from ..raw_document import RawDocument, get_file_name, get_media_type

MAX_HEADING_SCAN_LENGTH = 200_000

_MARKDOWN_FILE_NAME = re.compile(r"\.(md|mdx|markdown)$|^llms(-full)?\.txt$", re.I)
_FRONT_MATTER = re.compile(r"---\n((?:[\w-]+:.*\n)(?:.*\n){0,100}?)---\n")
_FEED_ROOT_TAG = re.compile(r"<(rss|feed|rdf:RDF)[\s>]")
_CODE_FILE_NAME = re.compile(
    r"\.(py|js|ts|rs|go|c|h|cpp|java|rb|sh|css|csv|tsv|toml|ya?ml|sql|tex|diff|patch|ini)$", re.I
)


def extract_text(document: RawDocument, text: str) -> Page:
    content_type = get_media_type(document.headers)
    name = sanitize_text(get_file_name(document.headers, document.url))
    page = Page(document.url, " ".join(name.split()) or document.fallback_title, "", "text")
    if "markdown" in content_type or _MARKDOWN_FILE_NAME.search(name):
        return _extract_markdown(page, text)
    if "json" in content_type or (text.lstrip()[:1] in ("{", "[") and _is_json(text)):
        return replace(page, text=_wrap_in_code_fence(text, "json"), extractor="json")
    if (
        _FEED_ROOT_TAG.search(text, 0, 2000)
        and text.lstrip().startswith("<")
        and (feed := _extract_feed(page, text))
    ):
        return feed
    if suffix := _CODE_FILE_NAME.search(name):
        return replace(page, text=_wrap_in_code_fence(text, suffix[1].lower()))
    if content_type.startswith("text/plain") or "/" not in content_type or "octet" in content_type:
        return replace(page, text=_format_plain_text(text))
    return replace(page, text=_wrap_in_code_fence(text, re.sub(r".*[/+](x-)?|[^\w]", "", content_type)))


def _format_plain_text(text: str) -> str:
    """Leave prose unfenced, and fence text whose whitespace or special characters CommonMark would alter."""
    if re.search(r"^(    |\t)|\S(   |\t)", text, re.M) or escape_line_starts(escape_markdown(text)) != text:
        return _wrap_in_code_fence(text, "text")
    return "\n\n".join(map(escape_paragraph, text.strip().split("\n\n")))


def _wrap_in_code_fence(text: str, language: str) -> str:
    return format_code_block(text.strip("\n"), language)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError, RecursionError:
        return False
    return True


def _extract_markdown(page: Page, text: str) -> Page:
    title = page.title
    if front_matter := _FRONT_MATTER.match(text):
        title_match = re.search(r"^title: *(.+)", front_matter[1], re.M)
        title, text = title_match[1].strip("\"' ") if title_match else title, text[front_matter.end() :]
    text = text.strip("\n").rstrip()
    tokens = MARKDOWN_PARSER.parse(text[:MAX_HEADING_SCAN_LENGTH])
    headings = [
        {"level": token.tag, "text": get_inline_text(tokens[index + 1])}
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.tag in ("h1", "h2", "h3")
    ]
    if tokens and tokens[0].tag == "h1" and tokens[0].map and len(tokens) > 3:
        title, text = headings[0]["text"], text.split("\n", tokens[0].map[1])[-1].lstrip("\n")
    return replace(
        page,
        title=" ".join(title.split())[:MAX_TITLE_LENGTH] or page.title,
        text=sanitize_markdown(text, page.url),
        extractor="markdown",
        headings=headings[:50],
    )


def _extract_feed(page: Page, text: str) -> Page | None:
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities=False, no_network=True)
    root = etree.fromstring(text.strip().encode(), parser)
    entries = list(root.iter("{*}item", "{*}entry")) if root is not None else []  # pyright: ignore[reportUnnecessaryComparison]
    if not entries:
        return None
    sections: list[str] = []
    headings: list[dict[str, str]] = []
    links: list[dict[str, str]] = []
    for entry in entries:
        title = _get_field_text(entry, "title") or "Untitled"
        hrefs = [
            link.get("href") or link.text
            for link in entry.iterfind("{*}link")
            if link.get("rel", "alternate") == "alternate"
        ]
        url = resolve_url(page.url, hrefs[0]) if hrefs and hrefs[0] else None
        byline = filter(
            None,
            [
                _get_field_text(entry, "creator", "author/{*}name", "author"),
                _get_field_text(entry, "pubDate", "published", "date", "updated"),
            ],
        )
        sections += [
            format_heading(2, title, url),
            escape_paragraph(" · ".join(byline)),
            _convert_entry_body(entry, url or page.url),
        ]
        headings.append({"level": "h2", "text": title})
        links += [{"text": title[:120], "url": url}] if url else []
    return replace(
        page,
        title=_get_field_text(root, "title", "channel/{*}title")[:MAX_TITLE_LENGTH] or page.title,
        description=_get_field_text(root, "subtitle", "channel/{*}description") or None,
        text="\n\n".join(filter(None, sections)),
        extractor="feed",
        headings=headings[:50],
        links=links[:100],
    )


def _get_field_text(parent: XmlElement, *names: str) -> str:
    texts = (" ".join(sanitize_text(parent.findtext("{*}" + name) or "").split()) for name in names)
    return next(filter(None, texts), "")


def _convert_entry_body(entry: XmlElement, base_url: str) -> str:
    for name in ("encoded", "content", "description", "summary"):
        element = entry.find("{*}" + name)
        if element is None or not (len(element) or (element.text or "").strip()):
            continue
        if name in ("content", "summary") and element.get("type", "text") == "text":
            return escape_paragraph(_get_field_text(entry, name))
        html = (element.text or "") + "".join(etree.tostring(child, encoding="unicode") for child in element)
        return MarkdownWriter(base_url).write_nodes([parse_html(html, rendered=False).body])
    return ""
