import pytest

CASES = {
    "<pre><code><div>def f(x):</div><div>    return 1</div></code></pre>": "```\ndef f(x):\n    return 1\n```",
    "<pre class=language-py>\nif a:<br>\tb\n\n\nc &lt; d</pre>": "```py\nif a:\n\tb\n\n\nc < d\n```",
    "<pre><span class=line>a</span>\n<span class=line></span>\n<span class=line> b</span></pre>": "```\na\n\n b\n```",
    "<pre><div>a</div><div></div><div>b<br></div><div><br></div><div>c</div></pre>": "```\na\n\nb\n\nc\n```",
    "<figure><div class=highlight-rust><pre><button>Copy</button>let x;</pre></div></figure>": "```rust\nlet x;\n```",
    "<table><tr><td class=linenos><pre>1\n2</pre><td><pre>a\n b</pre></table>": "```\na\n b\n```",
    "<pre><span class=lineno>1 </span>x <span class='token comment'># why</span></pre>": "```\nx # why\n```",
    "<pre>```\nx\n```</pre>": "````\n```\nx\n```\n````",
    "<p>Run <code>a `b` *c*</code> now.</p>": "Run `` a `b` *c* `` now.",
    "<ol start=4><li>Four<li>Five<ul><li>Inner</ul><li value=9>Nine</ol>": "4. Four\n5. Five\n   - Inner\n9. Nine",
    "<ol reversed><li>Two<li>One</ol>": "2. Two\n1. One",
    "<ul><li><p>Run:</p><pre>a\n b</pre></ul>": "- Run:\n\n  ```\n  a\n   b\n  ```",
    "<aside class=warning><p>Mind the gap.</p></aside>": "> Mind the gap.",
    "<aside>Die Flut kommt schnell.</aside>": "Die Flut kommt schnell.",
    "<div class='admonition note'><p class=admonition-title>Note</p><p>Wet.</p></div>": "> Note\n>\n> Wet.",
    "<blockquote><p>Time and tide.</p><footer>A proverb</footer></blockquote>": "> Time and tide.\n>\n> A proverb",
    "<h2>Cookies<a class=headerlink href=#c>¶</a></h2><p>Text.</p>": "## Cookies\n\nText.",
    "<h2><a href=#use>Use</a> <a href=#use>#</a></h2><p>Text.</p>": "## Use\n\nText.",
    "<section id=comments><h2>Comments</h2><p>They start with a hash.</p></section>": (
        "## Comments\n\nThey start with a hash."
    ),
    "<table><caption>Tides</caption><tr><th>Port<th>m|s<tr><td rowspan=2>Hull<td>4<tr><td>5<tr>"
    "<td colspan=2>All</table>": (
        "Tides\n\n| Port | m\\|s |\n| --- | --- |\n| Hull | 4 |\n| Hull | 5 |\n| All |  |"
    ),
    "<table><tr><th>a<th>b<tr><td><td><math><msup><mn>10</mn><mn>-4</mn></msup></math></table>": (
        "| a | b |\n| --- | --- |\n|  | $10^{-4}$ |"
    ),
    "<math display=block><mfrac><mi>a</mi><msqrt><mi>b</mi></msqrt></mfrac></math>": "$$\\frac{a}{\\sqrt{b}}$$",
    "<p>So <span class=katex><math><semantics><mi>x</mi><annotation encoding=application/x-tex>x_1</annotation>"
    "</semantics></math><span class=katex-html aria-hidden=true>x1</span></span>.</p>": (
        "So $x_1$."
    ),
    "<p>So <span class=MathJax>x2</span><script type=math/tex>x^2</script> and \\(a_1 * b\\).</p>": (
        "So $x^2$ and $a_1 * b$."
    ),
    "<p>10<sup>-4</sup> m<sup>2</sup>, H<sub>2</sub>O, the 2<sup>nd</sup></p>": "10^-4 m^2, H2O, the 2nd",
    "<p><b>Bold </b>and <em>soft</em>, <del>gone</del></p>": "**Bold** and *soft*, ~~gone~~",
    "<p>one<br>two<br><br>three</p>": "one  \ntwo\n\nthree",
    "<p># a *b* [c](d) &lt;img&gt; snake_case</p><p>1. x</p><p>---</p>": (
        "\\# a \\*b\\* \\[c\\](d) \\<img> snake_case\n\n1\\. x\n\n\\---"
    ),
    "<p>See <a href='javascript:x()'>this</a> or <a href='//u:pw@b.example/a (1)'>that</a>.</p>": (
        "See this or [that](https://b.example/a%20%281%29)."
    ),
    "<p>a&#27;[31mb&shy;c\u009b</p>": "a\\[31mbc",
    "<dl><dt>Ebb<dd>The falling tide.</dl>": "**Ebb**\n\nThe falling tide.",
    "<details><summary>More</summary><p>Inside.</p></details>": "More\n\nInside.",
    "<h3><button aria-expanded=false aria-controls=a>Why?</button></h3><div id=a hidden>Because.</div>": (
        "### Why?\n\nBecause."
    ),
    "<button role=tab></button><div role=tabpanel hidden><pre>yarn add x</pre></div>": "```\nyarn add x\n```",
    "<div class=tabs><button></button><div style='display:none'><pre>pip x</pre></div></div>": "```\npip x\n```",
    "<div class=table_root__adKqa id=e-38ad5ea>Hashes name nothing.</div>": "Hashes name nothing.",
    "<script></script><div class='sh on'><pre>a</pre></div><div class=sh hidden><pre>b</pre></div>": (
"```\na\n```\n\n```\nb\n```"),
    "<footer><ol class=footnotes><li>A note.</ol></footer>": "1. A note.",
    "<p>Again.</p><p>Again.</p>": "Again.\n\nAgain.",
    "</body></html><p>After the end.</p>": "After the end.",
}  # fmt: skip


@pytest.mark.parametrize("markup", CASES)
def test_structure_is_preserved(extractor, markup):
    assert extractor.convert_markup(markup) == CASES[markup]


@pytest.mark.parametrize(
    "markup",
    [
        "<style>.x{display:none}</style><p class=x>HIDDEN</p>",
        "<style>article > p#x, .y { visibility : hidden !important }</style>"
        "<p id=x style='visibility:visible'>HIDDEN</p>",
        "<style>@media (min-width: 600px) { .a .b:not(.on) { display: none } }</style><div class=a><div>"
        "<p class=b>HIDDEN</div></div>",
        "<style>/* c */ [data-off] { display: none }</style><p data-off>HIDDEN</p>",
        "<style>.x { position: absolute; left: -9999px }</style><p class=x>HIDDEN</p>",
        "<p hidden>HIDDEN</p>",
        "<p style='DISPLAY: none'>HIDDEN</p>",
        "<p style='font-size:0'>HIDDEN</p>",
        "<div style='opacity:0'><p>HIDDEN</p></div>",
        "<p class=sr-only>HIDDEN</p>",
        "<template><p>HIDDEN</p></template><dialog>HIDDEN</dialog><!-- HIDDEN -->",
    ],
)
def test_hidden_text_is_excluded(extractor, markup):
    assert extractor.convert_markup(markup) == ""


@pytest.mark.parametrize(
    "css",
    [
        "@media print { .x { display: none } }",
        "@media (max-width: 600px) { .x { display: none } }",
        ".x { display: none } .x.on { display: block }",
        ".x { display: none } @media (min-width: 48em) { .x { display: flex } }",
        ".x:hover, .x::after, .other .x { display: none }",
        ".x { opacity: 0; transition: opacity 1s }",
        "@keyframes fade { from { opacity: 0 } } }} .x {{{ ",
    ],
)
def test_inapplicable_css_rules_do_not_hide_text(extractor, css):
    assert extractor.convert_markup(f"<style>{css}</style><p class='x on'>Shown</p>") == "Shown"


@pytest.mark.parametrize(
    ("head", "target"),
    [
        ("", "https://example.org/docs/v2/next.html"),
        ("<base href=/other/>", "https://example.org/other/next.html"),
    ],
)
def test_links_resolve_against_final_url(extractor, head, target):
    html = f"{head}{extractor.article_html}<p>Go to the <a href=next.html>next page</a>.</p>"
    page = extractor.extract_page(
        html, url="https://example.org/docs/v2/p.html", requested_url="https://example.org/old"
    )
    assert page.text.endswith(f"Go to the [next page]({target}).")
    assert page.links == [{"text": "next page", "url": target}]
