"""HTML templates of the fake engines. Each row is an HTML-escaped (title, link, snippet) tuple.

Every results page also contains an ad and a People-also-ask answer, which link to NON_ORGANIC_HOST.
"""

from html import escape

from .pages import build_document

NON_ORGANIC_HOST = "decoy.test"
AD = ("Buy now", f"https://{NON_ORGANIC_HOST}/ad", "Free delivery.")
QUESTION = ("What else do people ask?", f"https://{NON_ORGANIC_HOST}/question", "Many things.")
FILLER = ("Popular today", f"https://{NON_ORGANIC_HOST}/filler", "Unrelated to the query.")

GOOGLE_CAPTCHA = build_document(
    "https://www.google.com/search", '<form id="captcha-form"><div class="g-recaptcha"></div></form>'
)
DUCKDUCKGO_CHALLENGE = build_document(
    "DuckDuckGo",
    '<form id="challenge-form" action="//duckduckgo.com/anomaly.js" method="POST">'
    '<div class="anomaly-modal__title">Select every square with a duck.</div></form>',
)
BING_CHALLENGE = build_document(
    "tide gauge - Search", '<div class="captcha"><div id="turnstile-widget"></div></div>'
)
BRAVE_CHALLENGE = build_document(
    "Brave Search",
    '<div id="main"><noscript>Turn on JavaScript.</noscript></div>'
    """<script>const data = {challengeSet: {}};
document.querySelector("#main").innerHTML = `<div class="captcha-wrapper" data-state="idle">
  <button onclick="fetch('/verify')">Verify</button><a href="/help/pow-captcha">Help</a></div>`</script>""",
)
GOOGLE_SCRIPT_CHECK = build_document(
    "Google Search",
    '<noscript><meta http-equiv="refresh" content="0;url=/httpservice/retry/enablejs"></noscript>'
    '<a hidden href="/search?emsg=SG_REL">here</a>',
)
ANUBIS_CHALLENGE = build_document(
    "Making sure you're not a bot!", '<script id="anubis_challenge" type="application/json">{}</script>'
)
BRAVE_NONCES_KEY = "app.urlCloakSeenNonces"
BRAVE_LINK_PAGE = build_document(
    "Brave Search",
    f"""<script>const token = location.hash.slice(1);
const nonces = JSON.parse(localStorage.getItem("{BRAVE_NONCES_KEY}") ?? "[]");
fetch("/api/urlkey?token=" + token).then(async (reply) => {{
  if (!reply.ok) return;
  const url = await reply.text();
  if (nonces.some((nonce) => token.startsWith(nonce))) return location.replace(url);
  document.body.innerHTML = '<h1>Check this link</h1><a class="destination">Continue</a>';
  document.links[0].href = url;
}})</script>""",
)


def render_brave_nonce_script(nonce):
    return f"""<script>localStorage.setItem("{BRAVE_NONCES_KEY}",
  JSON.stringify([...JSON.parse(localStorage.getItem("{BRAVE_NONCES_KEY}") ?? "[]"), "{nonce}"]))</script>"""


def add_reload_script(html, cookie, delay_seconds):
    """Return `html` with a script that sets `cookie` and reloads the page after `delay_seconds`."""
    script = f"""<script>setTimeout(() => {{
  document.cookie = "{cookie}; path=/";
  location.reload();
}}, {delay_seconds * 1000})</script>"""
    return html.replace("</body>", f"{script}</body>")


def _render_rows(render_row, rows):
    return "".join(render_row(*fields) for fields in rows)


def render_google(rows, pagination):
    def render_row(title, link, snippet):
        return (
            f'<div class="MjjYud"><div class="tF2Cxc"><a href="{link}"><h3>{title}</h3><cite>site</cite></a>'
            '<div data-sncf="1"><div class="VwiC3b"><span class="YrbPuc"><span>3 Mar 2026</span> — </span>'
            f"<span>{snippet}</span></div></div></div></div>"
        )

    question = f'<div class="related-question-pair">{render_row(*QUESTION)}</div>'
    results_html = (
        f'<div id="rso">{_render_rows(render_row, rows[:1])}{question}{_render_rows(render_row, rows[1:])}</div>'
        if rows
        else ""
    )
    footer_html = (
        pagination if rows else '<div class="mnr-c"><p>Your search did not match any documents.</p></div>'
    )
    return (
        f'<div id="center_col"><div id="tads"><div data-text-ad="1">{render_row(*AD)}</div></div>'
        f'<div id="search">{results_html}</div><div id="botstuff">{footer_html}</div></div>'
    )


def render_duckduckgo(rows, pagination):
    def render_row(title, link, snippet, kind="web-result"):
        return (
            f'<div class="result {kind}"><h2><a class="result__a" href="{link}">{title}</a></h2>'
            f'<a class="result__snippet" href="{link}">{snippet}</a></div>'
        )

    no_results_html = (
        '<div class="result web-result result--no-result"><div class="no-results">No results.</div></div>'
    )
    results_html = _render_rows(render_row, rows) or no_results_html
    return f'<div id="links">{render_row(*AD, "result--ad")}{results_html}{pagination}</div>'


def render_duckduckgo_form(label, fields):
    hidden_inputs = "".join(
        f'<input type="hidden" name="{k}" value="{escape(str(v))}">' for k, v in fields.items()
    )
    submit_input = f'<input type="submit" class="btn btn--alt" value="{label}">'
    return f'<div class="nav-link"><form action="/html/" method="post">{submit_input}{hidden_inputs}</form></div>'


def render_bing(rows, pagination):
    def render_row(title, link, snippet):
        return (
            f'<li class="b_algo"><h2><a href="{link}">{title}</a></h2><div class="b_caption">'
            f'<p class="b_lineclamp2"><span class="news_dt">3 Mar 2026</span> · {snippet}</p></div></li>'
        )

    results_html = _render_rows(render_row, rows) or (
        '<li class="b_no"><h1>There are no results.</h1></li>' + render_row(*FILLER)
    )
    return (
        f'<ol id="b_results"><li class="b_ad"><ul>{render_row(*AD)}</ul></li>{results_html}'
        f'<li class="b_ans"><ul>{render_row(*QUESTION)}</ul></li><li class="b_pag">{pagination}</li></ol>'
    )


def render_brave(rows, pagination):
    def render_row(title, link, snippet, kind="web"):
        return (
            f'<div class="snippet" data-type="{kind}"><a class="l1" href="{link}">'
            f'<cite class="snippet-url">site</cite><div class="title">{title}</div></a>'
            '<div class="generic-snippet"><div class="content"><span class="t-secondary">3 Mar 2026 -</span> '
            f"{snippet}</div></div></div>"
        )

    results_html = (
        _render_rows(render_row, rows) or '<div id="bad-results-info-banner">Not many great matches.</div>'
    )
    return (
        f'<main id="mixed-main">{render_row(*AD, "ad")}{results_html}<div id="faq">{render_row(*QUESTION, "faq")}</div>'
        f'<div class="snippet" id="pagination-snippet">{pagination}</div></main>'
    )


def render_searxng(rows, pagination):
    def render_row(title, link, snippet):
        return (
            f'<article class="result result-default"><a class="url_header" href="{link}">site</a>'
            f'<h3><a href="{link}">{title}</a></h3><p class="content">{snippet}</p></article>'
        )

    results_html = (
        _render_rows(render_row, rows)
        or '<div class="dialog-error-block" role="alert">No results were found.</div>'
    )
    return (
        f'<div id="results"><div id="answers"><a href="{QUESTION[1]}">{QUESTION[0]}</a></div>'
        f'<div id="urls">{results_html}</div><nav id="pagination">{pagination}</nav></div>'
    )
