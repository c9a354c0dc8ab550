import pytest

SCRIPT = "<script src=/app.js></script>"
STRONG_SIGNALS = [
    "<div id=replies>Loading replies…</div>",
    "<p>Chargement des commentaires...</p>",
    "<section aria-busy=true></section>",
    "<div class=skeleton></div>",
    "<div class='animate-pulse h-4'></div>",
    "<div id=root></div>",
    "<div id=x></div><script>fetch('/x').then(r => r.text()).then(t => x.innerHTML = t)</script>",
    "<div class=late></div><script>$('.late').load('/more')</script>",
    "<script>document.write('<p>More text</p>')</script>",
    "<script>location.replace('/new')</script>",
    "<script>setTimeout(() => { window.location.href = '/new' }, 500)</script>",
    "<meta http-equiv=Refresh content='2; URL=/new'>",
    "<x-a>SLOT</x-a><script>customElements.define('x-a', class extends HTMLElement { constructor() { super(); "
    "this.attachShadow({mode: 'open'}) } })</script>",
    "<iframe src=/body></iframe>",
    "<iframe srcdoc='<p>Text</p>'></iframe>",
    "<div hx-get=/more hx-trigger=load></div>",
    "<div role=grid aria-rowcount=60><div role=row><div role=gridcell>First</div></div></div>",
]
WEAK_SIGNALS = [
    "<section id=comments><p>Loading comments…</p></section>",
    "<div id=extra></div>",
    "<script>document.body.insertBefore(new Text('More'), null)</script>",
    "<tide-table></tide-table>",
    "<p>High water is at {{ time }}.</p>",
    "<div class=spinner></div>",
    "<div id=r>Ladataan…</div>",
    "<script>setTimeout(() => document.body.append('More'), 300)</script>",
    "<x-a><template shadowrootmode=open><p>A <slot></slot> B</p></template>SLOT</x-a>",
]
NON_SIGNALS = [
    "",
    "<script>t = d.createElement(s); t.async = 1; t.src = u; f.parentNode.insertBefore(t, f)</script>",
    "<script>Fonts.load({async: true}); track(document.body.innerText, $('h1').text())</script>",
    "<img src=/never class=loading>",
    "<iframe src=/ad width=1 height=1></iframe>",
    "<iframe src=https://video.example/embed/1 allowfullscreen></iframe>",
    "<noscript><meta http-equiv=refresh content='0;url=/plain'></noscript>",
    "<meta http-equiv=refresh content=300>",
    "<meta http-equiv=refresh content='1800;url=/logout'>",
    "<div class=spinner hidden></div>",
    "<pre>Loading...</pre><p>It prints <code>Loading...</code> and waits.</p>",
    "<script>var s = document.createElement('script'); s.src = '/stats.js'; document.head.appendChild(s)</script>",
]


@pytest.mark.parametrize("signal", STRONG_SIGNALS + WEAK_SIGNALS)
def test_any_signal_triggers_rendering_of_small_page(extractor, signal):
    result = extractor(extractor.article_html + signal + SCRIPT)
    assert result.pending_reason
    assert result.page is None


@pytest.mark.parametrize("signal", STRONG_SIGNALS)
def test_strong_signal_triggers_rendering_of_large_page(extractor, signal):
    assert extractor(extractor.build_large_page(signal)).pending_reason


@pytest.mark.parametrize("markup", NON_SIGNALS)
def test_complete_page_is_not_rendered(extractor, markup):
    for html in (extractor.article_html + markup + SCRIPT, extractor.build_large_page(markup)):
        result = extractor(html)
        assert (result.pending_reason, result.page.warnings) == (None, [])


@pytest.mark.parametrize(
    "html",
    [
        f"<div id=root></div>{SCRIPT}",
        f"<h1>Docs</h1><p>Welcome.</p>{SCRIPT}",
        "<body onload='start()'><p>Wait.</p>",
        "<frameset><frame src=/menu><frame src=/body></frameset>",
        "<h1>Manual</h1><iframe src=https://other.example/body></iframe>",
    ],
)
def test_app_shell_triggers_rendering(extractor, html):
    assert extractor(html).pending_reason


def test_refresh_header_sets_pending_reason(extractor):
    assert extractor(extractor.article_html, headers={"refresh": "0; url=/new"}).pending_reason == "refresh"


@pytest.mark.parametrize(
    "html",
    [
        "<div id=root></div>",
        "<div id=root>Loading...</div>",
        "<div class=cookie-banner>We use cookies.</div>",
        "<h1>Docs</h1><p>Welcome.</p><main></main>",
        "<meta http-equiv=refresh content='1;url=/new'>Moved",
    ],
)
def test_rendered_page_without_content_is_pending(extractor, html):
    assert extractor(html, rendered=True).pending_reason


def test_rendered_page_with_unused_containers_is_complete(extractor):
    assert (
        extractor(f"{extractor.article_html}<div id=portal></div><x-a></x-a>", rendered=True).page.text
        == extractor.article_markdown
    )
    assert extractor("<h1>v2.1</h1><p>Fixes the leak.</p>", rendered=True).page.text == "Fixes the leak."


@pytest.mark.parametrize(
    ("markup", "warning"),
    [
        ("<div id=replies>Loading replies…</div>", "still_loading"),
        ("<iframe src=https://other.example/body width=800 height=600></iframe>", "unread_frame"),
        ("<table aria-rowcount=60><tr><td>1<td>2</table>", "virtual_list"),
        ("<ul><li aria-setsize=-1 aria-posinset=1>First</ul>", "virtual_list"),
        (
            "<div style='height:1800px'>"
            + "".join(f"<p style='top:{30 * index}px'>Row {index}</p>" for index in range(10)),
            "virtual_list",
        ),
        ("<mjx-container><svg></svg></mjx-container>", "formula_lost"),
        (
            '<script type=application/ld+json>{"@type": "NewsArticle", "isAccessibleForFree": false}</script>'
            "<div class=paywall>Subscribe</div>",
            "paywall",
        ),
        ("<div>" * 3000 + "deep", "truncated"),
    ],
    ids=lambda value: value[:30],
)
def test_missing_content_produces_warning(extractor, markup, warning):
    page = extractor.extract_page(extractor.article_html + markup, rendered=True)
    assert page.warnings == [warning]
    assert page.text.startswith(extractor.article_markdown)
    assert "Loading" not in page.text


def test_noscript_content_is_extracted(extractor):
    result = extractor(f"<section id=main></section><noscript>{extractor.article_html}</noscript>{SCRIPT}")
    assert result.page.text == extractor.article_markdown


def test_content_hidden_until_scripts_run_is_extracted(extractor):
    result = extractor(
        f"<style>main {{ visibility: hidden }}</style>{extractor.build_large_page(extractor.paragraphs_html * 3)}"
    )
    assert extractor.article_markdown in result.page.text


def test_spinner_outside_main_region_of_large_page_is_ignored(extractor):
    menu = "<nav>" + "<a href=/s>Section</a>" * 200 + "</nav>"
    result = extractor(
        f"{menu}<div class=page-loader></div><main>{extractor.article_html}</main>", rendered=True
    )
    assert (result.pending_reason, result.page.warnings) == (None, [])
