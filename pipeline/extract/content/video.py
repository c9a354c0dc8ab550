"""Read the captions or the transcript of a page whose main content is a video."""

import re
from itertools import islice

from lxml.html import HtmlElement

from ..dom.builder import Dom
from ..dom.node import HEADING_TAGS, Node, make_text_node, tokenize_names
from ..raw_document import RawDocument, SubresourceRequest
from ..subresources import require_subresources, resolve_subresource_url
from .captions import parse_captions, split_transcript
from .metadata import Metadata
from .metadata.declarations import JsonLdObject, filter_objects, iter_json_ld

NO_CAPTIONS_WARNING = "video_without_captions"

_MAX_LABEL_SIZE = 100
_MAX_SUMMARY_SIZE = 300
"""With more text than this beside it, a video is the main content only if the page declares so."""
_MAX_DESCRIPTION_SIZE = 1500
_MIN_TRANSCRIPT_SIZE = 100
_MAX_TRACK_ATTEMPTS = 3

_PLAYER_URL = re.compile(
    r"youtube(-nocookie)?\.com/embed/|player\.vimeo\.com/|dailymotion\.com/(embed|player)|wistia\.\w+/embed"
    r"|players\.brightcove\.net/|loom\.com/embed/|/videos?/embed/|player\.twitch\.tv/"
)
_TRANSCRIPT_LABEL = re.compile(r"trans[ck]ri(pt|pci|zion|ção)", re.I)
_TEXT_WORK_TYPE = re.compile(r"Article|Posting|Recipe|HowTo|QAPage")


def read_video_text(
    document: RawDocument, dom: Dom, metadata: Metadata, content: list[Node], base_url: str
) -> tuple[list[Node], list[str]]:
    """Return the nodes to append to `content`, and the warnings. Raises `MissingSubresourcesError`."""
    embeds = (*dom.index.get_elements("video"), *dom.index.get_elements("iframe"))
    players = list(filter(_is_content_player, embeds))
    if not (players or "VideoObject" in metadata.schema_types or _has_open_graph_video(dom)):
        return [], []
    videos = [entity for entity in iter_json_ld(dom) if "VideoObject" in str(entity.get("@type"))]
    if not _is_video_page(dom, metadata, content, players, videos) or _has_visible_transcript(content):
        return [], []
    paragraphs = _read_transcript(videos) or _read_tracks(
        document, _list_track_urls(dom, players, videos), base_url
    )
    if not paragraphs:
        return [], [NO_CAPTIONS_WARNING]
    if (
        paragraphs[0] in " ".join(node.get_text() for node in content)
        and len(paragraphs[0]) > _MIN_TRANSCRIPT_SIZE
    ):
        return [], []
    return [make_text_node("h2", "Transcript"), *(make_text_node("p", text) for text in paragraphs)], []


def has_caption_track(dom: Dom) -> bool:
    return any(
        _is_caption_track(track) and track.get("src")
        for video in dom.index.get_elements("video")
        for track in video.iter("track")
    )


def _is_caption_track(track: HtmlElement) -> bool:
    return track.get("kind", "subtitles").lower() in ("captions", "subtitles")


def _is_content_player(element: HtmlElement) -> bool:
    if element.tag == "iframe" and not _PLAYER_URL.search(
        element.get("src") or element.get("data-src") or ""
    ):
        return False
    is_decoration = "controls" not in element.attrib and (
        "loop" in element.attrib or ("autoplay" in element.attrib and "muted" in element.attrib)
    )
    return (not is_decoration or element.find(".//track") is not None) and not any(
        ancestor.tag in ("aside", "nav", "footer", "template")
        or "hidden" in ancestor.attrib
        or not tokenize_names(ancestor.get("class", "")).isdisjoint(("modal", "popup", "advertisement"))
        for ancestor in (element, *element.iterancestors())
        if ancestor.tag not in ("body", "html")
    )


def _has_open_graph_video(dom: Dom) -> bool:
    """The types `video.movie` and `video.tv_show` are excluded, because catalogues and reviews use them."""
    return any(
        attrs.get("property") == "og:type"
        and attrs.get("content") in ("video", "video.other", "video.episode")
        for attrs in dom.index.iter_attributes("meta")
    )


def _is_video_page(
    dom: Dom, metadata: Metadata, content: list[Node], players: list[HtmlElement], videos: list[JsonLdObject]
) -> bool:
    leaves = [leaf for node in content for leaf in node.get_leaves() if leaf.tag not in HEADING_TAGS]
    text_size = sum(leaf.non_link_size for leaf in leaves)
    is_text_work = metadata.is_product or any(map(_TEXT_WORK_TYPE.search, metadata.schema_types))
    if _has_open_graph_video(dom):
        return text_size < _MAX_DESCRIPTION_SIZE or not is_text_work
    if len(videos) == 1 and not is_text_work:
        has_video_title = str(videos[0].get("name")).casefold() in metadata.title.casefold()
        if text_size < (_MAX_DESCRIPTION_SIZE if has_video_title else _MAX_SUMMARY_SIZE):
            return True
    if len(players) != 1 or metadata.is_product:
        return False
    # Text before the player introduces an embedded video, and text after it describes the page's subject.
    if is_text_work or _follows_prose(players[0]):
        return text_size < _MAX_LABEL_SIZE
    return text_size < (_MAX_DESCRIPTION_SIZE if has_caption_track(dom) else _MAX_SUMMARY_SIZE)


def _follows_prose(player: HtmlElement) -> bool:
    return bool(player.xpath("preceding::p[string-length() > 80]"))


def _has_visible_transcript(content: list[Node]) -> bool:
    blocks = [block for node in content for block in node.iter_blocks()]
    for index, block in enumerate(blocks):
        if "transcript" in block.name_tokens and block.non_link_size > _MIN_TRANSCRIPT_SIZE:
            return True
        is_label = block.tag in HEADING_TAGS or block.tag == "summary"
        if is_label and _TRANSCRIPT_LABEL.search(block.get_text()):
            return (
                sum(node.non_link_size for node in blocks[index + 1 :] if node.is_leaf) > _MIN_TRANSCRIPT_SIZE
            )
    return False


def _read_transcript(videos: list[JsonLdObject]) -> list[str]:
    transcript = videos[0].get("transcript") if videos else None
    is_text = isinstance(transcript, str) and not re.fullmatch(r"\s*(https?:)?/\S*\s*", transcript)
    return split_transcript(str(transcript)) if is_text else []


def _list_track_urls(dom: Dom, players: list[HtmlElement], videos: list[JsonLdObject]) -> list[str]:
    """Return the main video's caption URLs: the default track first, then those in the page's language."""
    language = dom.root.get("lang", "").lower().partition("-")[0]
    tracks = [
        track
        for player in [player for player in players if player.tag == "video"][:1]
        for track in player.iter("track")
        if _is_caption_track(track)
    ]
    tracks.sort(
        key=lambda track: (
            "default" not in track.attrib,
            track.get("srclang", "").lower().partition("-")[0] != language,
        )
    )
    declared_urls = [
        caption.get("contentUrl") for video in videos[:1] for caption in filter_objects(video.get("caption"))
    ]
    return [track.get("src", "") for track in tracks] + [url for url in declared_urls if isinstance(url, str)]


def _read_tracks(document: RawDocument, references: list[str], base_url: str) -> list[str]:
    """Return the paragraphs of the first track that has any. A later track is requested only if needed."""
    urls = filter(None, (resolve_subresource_url(reference, base_url) for reference in references))
    for url in islice(urls, _MAX_TRACK_ATTEMPTS):
        for track in require_subresources(document, [SubresourceRequest(url, "track")]).values():
            if paragraphs := parse_captions(track.text or ""):
                return paragraphs
    return []
