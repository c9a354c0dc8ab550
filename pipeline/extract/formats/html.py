"""Extract an HTML document, returning a page, an error or a reason to extract again later."""

from dataclasses import replace

from ...errors import ErrorCode
from ...models.page import Page, compute_block_digest
from ..content.boilerplate import remove_boilerplate
from ..content.declared_article import DECLARED_EXTRACTOR_NAME, read_declared_articles
from ..content.forums import build_thread_nodes, find_thread_posts
from ..content.metadata import Metadata, extract_metadata
from ..content.pagination import find_next_page
from ..content.selection import Selection, find_main_region, select_content
from ..content.self_check import (
    ContentSummary,
    compute_prose_size,
    has_topic,
    is_article_missing,
    is_topic_missing,
    select_with_trafilatura,
    summarize_content,
)
from ..content.trafilatura_scores import EXTRACTOR_NAME
from ..content.video import has_caption_track, read_video_text
from ..css.sheets import require_linked_sheets
from ..detection.interstitials import detect_interstitial
from ..detection.parked_domains import detect_parked_domain
from ..detection.render_detection import SHORT_TEXT_SIZE, RenderSignals, has_pending_refresh
from ..detection.scripted_content import find_scripted_content, has_placeholder_value, require_own_scripts
from ..dom.builder import Dom, parse_html
from ..dom.footnotes import attach_footnotes
from ..dom.node import Node
from ..dom.tabs import attach_tab_labels
from ..errors import make_empty_error
from ..markdown.blocks import MarkdownWriter
from ..markdown.inline import resolve_url
from ..raw_document import ExtractionResult, PendingReason, RawDocument

MIN_CONTENT_SIZE = 150
"""Below this size, the text next to a consent banner or an empty app root is only the site name."""


def extract_html(document: RawDocument, html: str) -> ExtractionResult:
    require_linked_sheets(html, document)
    scripts = require_own_scripts(document)
    dom = parse_html(html, document.rendered, document)
    metadata = extract_metadata(dom, document.url)
    if parked_error := detect_parked_domain(document, dom, metadata.title):
        return ExtractionResult(error=parked_error)
    body = dom.body
    posts = find_thread_posts(body, document.url, metadata.schema_types)
    attach_footnotes(dom.nodes, document.url)
    attach_tab_labels(dom.nodes)
    page_prose_size = compute_prose_size(body)
    suspects = remove_boilerplate(dom, metadata.heading, {post.body for post in posts})
    signals = RenderSignals(document, dom, find_main_region(body, metadata.heading), scripts)
    interstitial_error = detect_interstitial(document, dom, metadata.title)
    if document.status >= 400:
        return ExtractionResult(error=interstitial_error or make_empty_error(document))
    will_refresh = has_pending_refresh(document, dom)
    pending_reason: PendingReason | None = (
        "refresh"
        if will_refresh
        else signals.get_wait_reason()
        if document.rendered
        else signals.get_render_reason()
    )
    if pending_reason == "little text" and has_caption_track(dom):
        pending_reason = None  # The text is in the track, whose element a player's script may remove.
    is_consent_only = (
        dom.has_consent_prompt
        and signals.text_size < MIN_CONTENT_SIZE
        and not any(leaf.tag == "p" for leaf in body.get_leaves())
    )
    if (is_consent_only or (not signals.text_size and not interstitial_error)) and (
        document.rendered or dom.has_scripts
    ):
        pending_reason = pending_reason or ("consent only" if is_consent_only else "empty")
    if not (document.rendered or document.is_final) and any(
        parent.is_attached() and parent.is_within(signals.region) for parent in dom.doubtful_parents
    ):
        pending_reason = pending_reason or "hidden text"
    if pending_reason and not document.is_final:
        return ExtractionResult(pending_reason=pending_reason)
    if interstitial_error:
        if interstitial_error.code == ErrorCode.EMPTY and (
            page := _build_declared_page(document, dom, metadata)
        ):
            return ExtractionResult(page, pending_reason=pending_reason)
        return ExtractionResult(error=interstitial_error, pending_reason=pending_reason)
    if is_consent_only:
        return ExtractionResult(
            error=make_empty_error(document, "shows only a consent prompt"), pending_reason=pending_reason
        )
    if will_refresh and signals.text_size < SHORT_TEXT_SIZE:
        return ExtractionResult(
            error=make_empty_error(document, "only redirects to another page"), pending_reason=pending_reason
        )
    warnings = signals.collect_warnings(metadata.is_paywalled)
    for placeholder in signals.placeholders:
        if placeholder.is_leaf and placeholder.text_size <= 60:
            placeholder.remove_subtree()
    selection = (
        Selection(build_thread_nodes(dom, metadata.heading, posts), "structure")
        if posts
        else select_content(dom, metadata, suspects)
    )
    if not (document.rendered or document.is_final) and (
        reason := find_scripted_content(dom, signals.region, selection.content, scripts)
    ):
        return ExtractionResult(pending_reason=reason)
    if document.rendered and not pending_reason and has_placeholder_value(selection.content):
        pending_reason = "placeholder value"
    # A product's description is short beside its reviews and its terms of sale.
    if not (posts or metadata.is_product or has_caption_track(dom)):
        summary = summarize_content(selection.content, metadata)
        if summary.is_doubtful(page_prose_size) and (fallback := _extract_fallback(document, html, summary)):
            dom, metadata, selection = fallback
    content, base_url = selection.content, _get_base_url(document, dom)
    next_page = None if posts else find_next_page(document.url, base_url, dom, metadata, content)
    transcript, video_warnings = read_video_text(document, dom, metadata, content, base_url)
    if not (posts or transcript or video_warnings) and is_topic_missing(content, metadata):
        declared_page = _build_declared_page(document, dom, metadata)
        if declared_page or is_article_missing(content, dom, metadata):
            pending_reason = pending_reason or (
                "missing article" if document.rendered or dom.has_scripts else None
            )
            if pending_reason and not document.is_final:
                return ExtractionResult(pending_reason=pending_reason)
            if declared_page:
                return ExtractionResult(declared_page, pending_reason=pending_reason)
            warnings = warnings or ["article_missing"]
    page = _build_page(
        document, base_url, metadata, content + transcript, selection, warnings + video_warnings
    )
    if not page.text or signals.has_empty_app_root(MIN_CONTENT_SIZE):
        return ExtractionResult(error=make_empty_error(document), pending_reason=pending_reason)
    return ExtractionResult(replace(page, next_page=next_page), pending_reason=pending_reason)


def _extract_fallback(
    document: RawDocument, html: str, summary: ContentSummary
) -> tuple[Dom, Metadata, Selection] | None:
    """Return trafilatura's selection from the original tree, if it is better than the one that `summary` describes."""
    dom = parse_html(html, document.rendered, document)
    metadata = extract_metadata(dom, document.url)
    attach_footnotes(dom.nodes, document.url)
    attach_tab_labels(dom.nodes)
    content = select_with_trafilatura(dom)
    is_better = summarize_content(content, metadata).is_better_than(summary)
    return (dom, metadata, Selection(content, EXTRACTOR_NAME)) if is_better else None


def _build_declared_page(document: RawDocument, dom: Dom, metadata: Metadata) -> Page | None:
    """Return the page with the text of its JSON-LD. Text that is declared as only for subscribers is not used."""
    articles = [] if metadata.is_paywalled else read_declared_articles(dom)
    if not (article := next((body for body in articles if has_topic([body], metadata)), None)):
        return None
    selection = Selection([article], DECLARED_EXTRACTOR_NAME)
    return _build_page(document, _get_base_url(document, dom), metadata, selection.content, selection, [])


def _get_base_url(document: RawDocument, dom: Dom) -> str:
    base_href = next((base.get("href") for base in dom.root.iter("base") if base.get("href")), None)
    return resolve_url(document.url, base_href or "") or document.url


def _build_page(
    document: RawDocument,
    base_url: str,
    metadata: Metadata,
    content: list[Node],
    selection: Selection,
    warnings: list[str],
) -> Page:
    headings = [
        {"level": node.tag, "text": node.get_text()}
        for part in content
        for node in part.iter_blocks()
        if node.tag in ("h1", "h2", "h3") and node.text_size and node is not metadata.heading
    ]
    if heading := metadata.heading:
        headings.insert(0, {"level": heading.tag, "text": heading.get_text()})
        if heading.get_text() == metadata.title:
            heading.remove_subtree()
            content = [node for node in content if node is not heading]
    writer = MarkdownWriter(base_url, document.url)
    text = writer.write_nodes(content)
    return Page(
        url=document.url,
        title=metadata.title or document.fallback_title,
        text=text,
        extractor=selection.extractor,
        rendered=document.rendered,
        description=metadata.description,
        author=metadata.author,
        published=metadata.published,
        modified=metadata.modified,
        site=metadata.site,
        language=metadata.language,
        doi=metadata.doi,
        journal=metadata.journal,
        headings=headings[:50],
        links=[
            {"text": label[:120], "url": url} for url, label in list(writer.inline_writer.links.items())[:100]
        ],
        warnings=warnings,
        omitted_blocks=sorted(set(map(compute_block_digest, selection.omitted_texts))),
    )
