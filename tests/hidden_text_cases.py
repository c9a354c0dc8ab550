"""Cases of CSS and markup. `.x` stands for a class that is unique to each case, and TEXT for its marker."""

PARAGRAPH = "<p class=x>TEXT</p>"
HIDDEN_CASES = [
    *(
        (f".x {{ {declarations} }}", PARAGRAPH)
        for declarations in (
            "display: none",
            "visibility: hidden",
            "opacity: 0.01",
            "filter: opacity(0)",
            "color: transparent",
            "color: #fefefe",
            "color: hsl(0 0% 100%)",
            "color: navy; background: navy",
            "background-color: black",
            "-webkit-text-fill-color: rgba(0, 0, 0, 0)",
            "font-size: 1px",
            "font: 0.05em/1 serif",
            "position: absolute; left: -9999px",
            "position: fixed; top: -100em",
            "margin-left: -9999px; width: 200px",
            "text-indent: -9999px",
            "transform: scale(0)",
            "transform: translateX(-9999px)",
            "position: absolute; clip: rect(1px, 1px, 1px, 1px)",
            "clip-path: inset(50%)",
            "max-height: 0; overflow: hidden",
            "width: 0; overflow: hidden",
            "--mode: none; display: var(--mode)",
            "color: var(--undefined, white)",
            "@media (width >= 60em) { display: none }",
        )
    ),
    (".x { opacity: 0 }", "<div class=x><p>TEXT</p></div>"),
    (".x { color: white }", "<div class=x><p><b>TEXT</b></p></div>"),
    (".x { & > p { display: none } }", "<div class=x><p>TEXT</p></div>"),
    (".x { display: none !important } p.x.x { display: block }", PARAGRAPH),
    ("@layer a, b; @layer b { .x { display: none } } @layer a { p.x { display: block } }", PARAGRAPH),
    (
        "@supports (display: grid) { @media screen and (min-width: 900px) { .x { display: none } } }",
        PARAGRAPH,
    ),
    (
        ".x::after { content: '}' } .x :is(b, i):not(.a, .b):nth-child(2) { display: none }",
        "<p class=x><br><i>TEXT</i>",
    ),
    (".x { display: none }", "<pre><code>ls <span class=x>TEXT</span>-l</code></pre>"),
    (".x { font-size: 0 }", "<pre><code>ls <span class=x>TEXT</span>-a</code></pre>"),
    ("", "<pre>ls <span style='position:absolute;left:-9999px'>TEXT</span>-t</pre>"),
    ("", "<p>A note.</p><div role=tabpanel hidden>TEXT</div>"),
    (".x { display: none }", "<p>A remark.</p><div class='accordion-collapse x'>TEXT</div>"),
    (
        "",
        "<div><button role=tab aria-controls=first>One</button><div role=tabpanel id=first>First panel</div>"
        "<div role=tabpanel id=orphan hidden>TEXT</div></div>",
    ),
]
VISIBLE_CASES = [
    *(
        (f".x {{ {declarations} }}", PARAGRAPH)
        for declarations in (
            "color: #999",
            "color: transparent; background: linear-gradient(red, blue); background-clip: text",
            "color: white; background: url(photo.jpg)",
            "color: white; text-shadow: 0 0 2px black",
            "opacity: 0; transition: opacity 1s",
            "opacity: 0; animation: appear 1s 9s forwards",
            "@media print { display: none }",
            "@media (max-width: 600px) { display: none }",
            "@media (prefers-color-scheme: dark) { color: white }",
            "&:hover { display: none }",
            "margin-left: -9999px; padding-left: 9999px",
            "height: 0; padding-bottom: 50%; overflow: hidden",
        )
    ),
    (".x { background: #123 } .x p { color: white }", "<div class=x><p>TEXT</p></div>"),
    (
        ".x { position: relative; color: white } .x p { position: absolute; top: 0 }",
        "<div class=x><img src=photo.jpg width=600 height=200><p>TEXT</p></div>",
    ),
    (
        ".x { position: relative; color: white } .x::before { content: ''; position: absolute; background: #000 }",
        "<div class=x><p>TEXT</p></div>",
    ),
    (".x { font-size: 0 } .x p { font-size: 1rem }", "<div class=x><p>TEXT</p></div>"),
    (".x { visibility: hidden } .x p { visibility: visible }", "<div class=x><p>TEXT</p></div>"),
    (".x { display: block } @layer a { p.x { display: none } }", PARAGRAPH),
    (
        r".x { display: none } @media (min-width: 48rem) { .md\:block { display: block } }",
        "<p class='x md:block'>TEXT",
    ),
    ("", "<details><summary>More</summary><p>TEXT</p></details>"),
    (".x { display: none }", "<p><a href=#pane data-toggle=tab>Two</a></p><div id=pane class=x>TEXT</div>"),
    (
        ".x { display: none }",
        "<div class=tabs><input type=radio><label>A</label><div><div class='tab x'>TEXT</div></div></div>",
    ),
    (
        ".x { visibility: hidden }",
        "<div class=accordion><button>Why?</button><div class=x><p>TEXT</p></div></div>",
    ),
    (
        ".x { max-height: 0; overflow: hidden; transition: max-height 1s }",
        "<button>How?</button><div class=x>TEXT</div>",
    ),
]


def combine_cases(cases, prefix):
    """Return the CSS, the markup and the markers of `cases`."""
    markers = [f"{prefix}{index}z" for index in range(len(cases))]
    css = "\n".join(css.replace(".x", f".{marker}") for (css, _), marker in zip(cases, markers, strict=True))
    markup = "".join(
        html.replace("=x", f"={marker}")
        .replace("'x ", f"'{marker} ")
        .replace(" x'", f" {marker}'")
        .replace("TEXT", f"The gauge reading {marker} was taken at dawn.")
        for (_, html), marker in zip(cases, markers, strict=True)
    )
    return css, markup, markers
