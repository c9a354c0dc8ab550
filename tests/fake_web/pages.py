"""Builders for generic HTML pages."""

from html import escape


def build_document(title, body, head=""):
    """Return a complete HTML document. Its empty icon prevents Chrome from requesting /favicon.ico."""
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8"><link rel="icon" href="data:,">'
        f"<title>{escape(title)}</title>{head}</head><body>{body}</body></html>"
    )


def build_article(marker, title="Notes from the harbour"):
    """Return a page with a heading and three paragraphs. `marker` occurs once, in the first paragraph."""
    return build_document(
        title,
        f"""<main><article><h1>{escape(title)}</h1>
<p>These notes on {escape(str(marker))} were gathered over one season at the harbour office. Each morning the
keeper read the gauge on the north wall, wrote the height in a ledger, and compared it with the printed
tables. Most days the two agreed to within a hand's width.</p>
<p>The differences came with the weather. A steady wind from the west piled water against the coast, and a
deep low raised the level further, so that the highest readings of the year fell on days when the tables
promised nothing unusual. Calm, clear weeks had the opposite effect.</p>
<p>By autumn the ledger was long enough to be useful. Pilots began to ask for the morning figure before they
brought a loaded ship over the bar, and the office agreed to post it by the door, together with the
pressure, the wind and the time of the next high water.</p>
</article></main>""",
    )
