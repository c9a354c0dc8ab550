"""Fake search engines with configurable results, blocking and link encoding."""

import base64
import hashlib
import re
import secrets
from html import escape
from urllib.parse import quote, urlencode

from . import layouts
from .messages import Response, build_redirect
from .pages import build_article, build_document

RESULTS_PER_QUERY = 30
SEARXNG_URL = "https://searx.test"
OPAQUE_LINK_MODES = ("redirect", "script", "page", "unresolvable")


class FakeEngines:
    """The engines `google`, `duckduckgo`, `bing`, `brave` and `searxng`. Supports lookup by name and iteration."""

    def __init__(self, web):
        self._web = web

    def reset_state(self):
        self.google, self.duckduckgo, self.bing, self.brave, self.searxng = self._engines = [
            engine_class(self._web, self.get_default_results)
            for engine_class in (Google, DuckDuckGo, Bing, Brave, Searxng)
        ]

    def install_routes(self):
        for engine in self:
            engine.install_routes()
        return self

    def __iter__(self):
        return iter(self._engines)

    def __getitem__(self, name):
        return getattr(self, name)

    def get_default_results(self, query):
        """Return on-topic (title, url, snippet) tuples for `query`, identical on every engine.

        Each result has its own host unless `query` contains `site:`. Each URL serves an article that contains
        the result's title.
        """
        sites = re.findall(r"(?<![\w-])site:([^\s)]+)", query)
        topic = " ".join(re.sub(r"\(?-?(site|lang|language):\S+|\bOR\b", "", query).split())
        slug = hashlib.sha256(topic.encode()).hexdigest()[:8]
        results = []
        for n in range(1, RESULTS_PER_QUERY + 1):
            site = sites[n % len(sites)] if sites else f"source{n}-{slug}.test"
            title, url = f"{topic}, part {n}", f"https://{site}/notes/{slug}-{n}"
            if not self._web.has_route(url):
                self._web.add_page(url, build_article(title, title=title))
            results.append((title, url, f"What one season of records shows about {topic}."))
        return results


class FakeEngine:
    """Base class of the fake engines. Tests may set these attributes at any time.

    get_results       maps the query, as sent, to all (title, url, snippet) tuples; the engine paginates them
    mode              "results", "blocked", "empty" or "unknown" (a layout that no parser recognizes)
    block_after       the number of searches that succeed before all later ones are blocked
    check_seconds     if set, a browser first gets `interstitial`, whose script sets a cookie and reloads
                      after this delay; the cookie's name is the fake's own
    interstitial      the (html, status) of that page
    repeats_page_one  whether the page parameter is ignored, as Bing does for a suspected bot
    links             "direct" or "wrapped"; on Google and Brave also the encrypted modes "redirect",
                      "script" (only a script on the link's page redirects) and "unresolvable"; on Brave
                      also "page" (the link's page states the destination and never redirects)
    received_queries  the query of each search received
    """

    links = "direct"
    per_page = 10
    interstitial = (build_document("One moment", "<p>Checking your browser.</p>"), 403)

    def __init__(self, web, get_results):
        self.web, self.get_results = web, get_results
        self.mode, self.block_after = "results", None
        self.check_seconds, self.repeats_page_one = None, False
        self.received_queries, self._urls_by_token = [], {}
        self._pass_cookie = f"check={secrets.token_hex(8)}"  # Unique, since tests share one browser.
        self._nonce = secrets.token_hex(8)

    def install_routes(self):
        self.web.add_route(self.url, self.handle_search)

    async def handle_search(self, request):
        fields = request.query_params | request.form_fields
        query = fields.get("q", "")
        self.received_queries.append(query)
        is_over_limit = self.block_after is not None and len(self.received_queries) > self.block_after
        if is_over_limit or self.mode == "blocked" or self.is_bot_request(request, fields):
            return self.build_blocked_response(request)
        if interstitial := self.build_interstitial(request):
            return interstitial
        if self.mode == "unknown":
            return Response(
                build_document(query, "<main><h1>A new look</h1><p>Everything has moved.</p></main>")
            )
        results = {"results": self.get_results, "empty": lambda _: []}[self.mode](query)
        start = 0 if self.repeats_page_one else self.get_start_index(fields)
        end = start + self.get_page_size(start)
        self._nonce = secrets.token_hex(8)  # Tokens are unique per page view, as on the real engines.
        rows = [
            (escape(title), escape(self.build_link(url)), escape(snippet))
            for title, url, snippet in results[start:end]
        ]
        body = self.render_layout(rows, self.render_pagination(fields, end) if end < len(results) else "")
        return Response(
            build_document(f"{query} - {type(self).__name__}", body + self.record_page_view(request))
        )

    def build_interstitial(self, request):
        """Return None if there is no check, or if the browser has passed it."""
        if self.check_seconds is None or self._pass_cookie in request.headers.get("Cookie", ""):
            return None
        html, status = self.interstitial
        return Response(layouts.add_reload_script(html, self._pass_cookie, self.check_seconds), status)

    def record_page_view(self, request):
        """Return the scripts of the results page that `request` receives."""
        return ""

    def get_page_size(self, start):
        return self.per_page

    def is_bot_request(self, request, fields):
        return False

    def build_link(self, url):
        if self.links in OPAQUE_LINK_MODES:
            token = f"{self._nonce}-{secrets.token_urlsafe(24)}"
            self._urls_by_token[token] = url
            return self.opaque_prefix + token
        return {"direct": str, "wrapped": self.wrap_url}[self.links](url)

    def wrap_url(self, url):
        return url

    def resolve_token(self, token):
        return None if self.links == "unresolvable" else self._urls_by_token.get(token)


def _build_expired_response():
    return Response(build_document("Link expired", "<p>This link is no longer valid.</p>"))


def _build_next_link(attribute, fields, **overrides):
    return f'<a {attribute} href="/search?{escape(urlencode(fields | overrides))}">Next</a>'


class Google(FakeEngine):
    url = "https://www.google.com/search"
    links = "redirect"
    opaque_prefix = "/goto?url=CAES"
    interstitial = (layouts.GOOGLE_SCRIPT_CHECK, 200)
    render_layout = staticmethod(layouts.render_google)

    def install_routes(self):
        super().install_routes()
        self.web.add_route("https://www.google.com/goto", self.handle_goto)
        self.web.add_page("https://www.google.com/sorry/*", layouts.GOOGLE_CAPTCHA, status=429)

    def get_start_index(self, fields):
        return int(fields.get("start", 0))

    def render_pagination(self, fields, end):
        return _build_next_link('id="pnnext"', fields, start=end)

    def build_blocked_response(self, request):
        return build_redirect(f"https://www.google.com/sorry/index?continue={quote(request.url, safe='')}")

    def wrap_url(self, url):
        return f"/url?q={quote(url, safe='')}&sa=U"

    async def handle_goto(self, request):
        url = self.resolve_token(request.query_params.get("url", "").removeprefix("CAES"))
        if url is None:
            return _build_expired_response()
        if self.links == "redirect":
            return build_redirect(url)
        script = "<script>location.replace(document.links[0].href)</script>"
        return Response(build_document("Redirecting", f'<a href="{escape(url)}"></a>{script}'))


class DuckDuckGo(FakeEngine):
    url = "https://html.duckduckgo.com/html/"
    links = "wrapped"
    render_layout = staticmethod(layouts.render_duckduckgo)

    def get_start_index(self, fields):
        return int(fields.get("s") or 0)

    def render_pagination(self, fields, end):
        fields = fields | {"vqd": self.compute_vqd(fields["q"])}
        start = self.get_start_index(fields)
        previous_fields = fields | {"s": max(0, start - self.get_page_size(start))}
        previous_form = layouts.render_duckduckgo_form("Previous", previous_fields) if start else ""
        return previous_form + layouts.render_duckduckgo_form(
            "Next", fields | {"s": end, "dc": end + 1, "nextParams": ""}
        )

    def get_page_size(self, start):
        return 15 if start else self.per_page

    def compute_vqd(self, query):
        return "4-" + hashlib.sha256(query.encode()).hexdigest()[:24]

    def is_bot_request(self, request, fields):
        """A later page requires a POST of the Next form, with its `vqd` token."""
        has_token = request.method == "POST" and fields.get("vqd") == self.compute_vqd(fields.get("q", ""))
        return self.get_start_index(fields) > 0 and not has_token

    def build_blocked_response(self, request):
        return Response(layouts.DUCKDUCKGO_CHALLENGE, status=202)

    def wrap_url(self, url):
        return f"//duckduckgo.com/l/?uddg={quote(url, safe='')}&rut=5f2c"


class Bing(FakeEngine):
    url = "https://www.bing.com/search"
    links = "wrapped"
    interstitial = (layouts.BING_CHALLENGE, 200)
    render_layout = staticmethod(layouts.render_bing)

    def get_start_index(self, fields):
        return int(fields.get("first", 1)) - 1

    def render_pagination(self, fields, end):
        return _build_next_link('class="sb_pagN"', fields, first=end + 1)

    def build_blocked_response(self, request):
        return Response(layouts.BING_CHALLENGE)

    def wrap_url(self, url):
        data = base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")
        return f"https://www.bing.com/ck/a?!&&p=5f2c&u=a1{data}&ntb=1"


class Brave(FakeEngine):
    url = "https://search.brave.com/search"
    opaque_prefix = "/go/v1#"
    links = "redirect"
    per_page = 20
    interstitial = (layouts.BRAVE_CHALLENGE, 429)
    render_layout = staticmethod(layouts.render_brave)

    def __init__(self, web, get_results):
        super().__init__(web, get_results)
        self.stores_nonces = True  # If false, a link behaves as one from another browser.
        self._results_urls_by_nonce = {}

    def install_routes(self):
        super().install_routes()
        self.web.add_page("https://search.brave.com/go/v1", layouts.BRAVE_LINK_PAGE)
        self.web.add_route("https://search.brave.com/go/v1/*", self.handle_redirect)
        self.web.add_route("https://search.brave.com/api/urlkey", self.handle_url_key)

    def record_page_view(self, request):
        self._results_urls_by_nonce[self._nonce] = request.url.replace("http://", "https://", 1)
        return layouts.render_brave_nonce_script(self._nonce) if self.stores_nonces else ""

    def get_start_index(self, fields):
        return int(fields.get("offset", 0)) * self.per_page

    def render_pagination(self, fields, end):
        return _build_next_link('class="button"', fields, offset=end // self.per_page)

    def build_blocked_response(self, request):
        return Response(layouts.BRAVE_CHALLENGE, status=429)

    async def handle_redirect(self, request):
        """Redirect only if the Referer is the full URL of the link's results page. Otherwise state the URL."""
        token = request.url_path.removeprefix("/go/v1/")
        url = self.resolve_token(token)
        if url is None or self.links == "script":
            return _build_expired_response()
        if interstitial := self.build_interstitial(request):
            return interstitial
        results_url = self._results_urls_by_nonce.get(token.partition("-")[0])
        if self.links == "redirect" and request.headers.get("Referer", "") == results_url:
            return build_redirect(url)
        return Response(
            build_document("Brave Search", f'<a class="destination" href="{escape(url)}">Continue</a>')
        )

    async def handle_url_key(self, request):
        url = self.resolve_token(request.query_params.get("token"))
        return Response(url, content_type="text/plain") if url else Response(status=404)


class Searxng(FakeEngine):
    url = f"{SEARXNG_URL}/search"
    interstitial = (layouts.ANUBIS_CHALLENGE, 200)
    render_layout = staticmethod(layouts.render_searxng)

    def get_start_index(self, fields):
        return (int(fields.get("pageno", 1)) - 1) * self.per_page

    def render_pagination(self, fields, end):
        return '<form class="next_page" method="POST" action="/search"><button>Next page</button></form>'

    def build_blocked_response(self, request):
        return Response("Too Many Requests", status=429)
