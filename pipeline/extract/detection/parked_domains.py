"""Detect the page that a registrar or a parking service serves for every URL of a domain that has no site."""

import re

from ...errors import ErrorCode, LsearchError
from ...url_authority import get_site, is_same_site
from ...urls import get_domain, get_host
from ..dom.builder import Dom
from ..dom.node import HEADING_TAGS, Node, make_word_set
from ..raw_document import RawDocument

_MAX_PAGE_SIZE = 8000
"""A marketplace surrounds its offer with testimonials and instructions."""
_MAX_NOTICE_PAGE_SIZE = 1500
_MAX_UNRELATED_PROSE_SIZE = 250
_MIN_PROSE_SIZE = 80

# The patterns match lower-case text in which `<host>` replaces the requested host name.
_DOMAIN = (
    r"(((this|the) (domain( name)?|website) )?<host>|(this|the|your) (premium )?domain( name| registration)?)"
)
_STATEMENTS = (
    rf"{_DOMAIN} (is|may be|might be) (now |currently )?(available |up |listed )?(for|on) (sale|purchase|auction)",
    rf"({_DOMAIN}|this (web ?)?(page|site)) (is|has been) (currently |now )?parked",
    rf"{_DOMAIN} (has |is )?expired",
    rf"{_DOMAIN} (has (just |recently )?been|was( just| recently)?|is) registered (at|with|via)",
    r"this (web ?)?site is for sale",
    r"(buy|purchase|get|inquire about|make an offer (on|for)) this domain",
    r"(buy|purchase) (the domain )?<host>",
    r"(<host>|(premium )?domain( name)?) for sale\W*$",
    r"parked domain( name on |\W*$)",
    r"(diese domain|(die domain )?<host>) (steht zum verkauf|kaufen|(ist|wurde) geparkt|ist zu verkaufen)",
    r"(ce (nom de )?domaine|(le (nom de )?domaine )?<host>) est (peut-être )?(à vendre|en vente)",
    r"(este dom[ií]nio|(el dominio |o domínio )?<host>) (está|puede estar) (en venta|a la venta|à venda)",
    r"(questo dominio|(il dominio )?<host>) è in vendita",
    r"(dit domein|deze domeinnaam|<host>) (is|staat) te koop",
    r"(ta )?domena (<host> )?(jest )?na sprzedaż",
    r"(этот )?домен (<host> )?(прода[её]тся|припаркован)",
    r"[此该本]域名(正在|可以?)?(出售|转让)|このドメイン(は販売中|を購入)",
)
_STATEMENT = re.compile(rf"(^|[.!?:|–—] | - |^<host> )({'|'.join(_STATEMENTS)})")
_DOMAIN_TOPIC = re.compile(r"dom[aeií]+n|<host>|домен|域名|ドメイン|disclaimer|sponsored listings")
_PARKING_SCRIPT = re.compile(
    r"sedoparking\.com|parkingcrew\.net|parklogic\.com|/parking-lander/|\bwindow\.park\s*="
)
_QUOTATION_TAGS = make_word_set("blockquote pre figure")


def detect_parked_domain(document: RawDocument, dom: Dom, title: str) -> LsearchError | None:
    """Call before boilerplate is removed, since the notice is often a banner."""
    if (
        document.status >= 400
        or dom.body.non_link_size > _MAX_PAGE_SIZE
        or not _is_parked(document, dom, title)
    ):
        return None
    return LsearchError(
        ErrorCode.PARKED,
        f"{get_host(document.requested_url or document.url)} is parked or for sale, so its pages are gone. "
        "Use another source, or a copy in a web archive.",
    )


def _is_parked(document: RawDocument, dom: Dom, title: str) -> bool:
    requested_url = document.requested_url or document.url
    hosts = "|".join(map(re.escape, (get_domain(requested_url), get_site(requested_url))))

    def normalize_text(text: str) -> str:
        return re.sub(rf"(?<![\w.-])(?:www\.)?(?:{hosts})(?![\w-])", "<host>", text.lower())

    if not is_same_site(requested_url, document.url):
        labels = [title, *(leaf.get_text() for leaf in dom.body.get_leaves() if leaf.tag in HEADING_TAGS)]
        if any("<host>" in label and _STATEMENT.search(label) for label in map(normalize_text, labels)):
            return True
    if dom.body.non_link_size > _MAX_NOTICE_PAGE_SIZE:
        return False
    texts = {leaf: normalize_text(leaf.get_text()) for leaf in dom.body.get_leaves()[:200]}
    prose = [leaf for leaf in texts if leaf.non_link_size > _MIN_PROSE_SIZE]
    unrelated_size = sum(leaf.non_link_size for leaf in prose if not _DOMAIN_TOPIC.search(texts[leaf]))
    if unrelated_size > _MAX_UNRELATED_PROSE_SIZE:
        return False
    if not prose and _has_parking_script(dom):
        return True
    statements = [text for leaf, text in texts.items() if _STATEMENT.search(text) and not _is_quotation(leaf)]
    statements += filter(_STATEMENT.search, [normalize_text(title)])
    # An article about parking can have a notice's wording as its title, but does not name its own host in it.
    is_article = len(prose) > 2 or (
        len(prose) > 0 and any(node.tag in ("article", "time") for node in dom.nodes)
    )
    return any(not is_article or "<host>" in statement for statement in statements)


def _is_quotation(leaf: Node) -> bool:
    return any(node.tag in _QUOTATION_TAGS for node in (leaf, *leaf.iter_ancestors())) or any(
        node.tag in ("q", "code") for node in leaf.iter_nodes()
    )


def _has_parking_script(dom: Dom) -> bool:
    return any(
        _PARKING_SCRIPT.search(f"{element.get('src', '')} {(element.text or '')[:5000]}")
        for element in dom.root.iter("script", "iframe", "frame")
    )
