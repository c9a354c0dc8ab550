import pytest
from lsearch.pipeline.extract.document import extract_document
from lsearch.pipeline.extract.raw_document import RawDocument

PARAGRAPHS = [
    "The harbour gauge has recorded the height of the water every six minutes since the new pier was built, "
    "and its readings are checked against a staff that is bolted to the wall beside it.",
    "Spring tides follow the new and the full moon by about two days, when the range between low and high water "
    "grows to nearly five metres and the mud flats lie open for most of the morning.",
    "A strong wind from the south can add half a metre to any prediction, so the pilots compare the tables with "
    "the live readings before they bring a loaded ship across the bar at the river mouth.",
]


class DocumentExtractor:
    """Extracts small documents as the worker does: served or rendered, final or not."""

    url = "https://example.org/docs/page"
    paragraphs = PARAGRAPHS
    paragraphs_html = "".join(f"<p>{text}</p>" for text in PARAGRAPHS)
    article_html = f"<h1>Tide notes</h1>{paragraphs_html}"
    article_markdown = "\n\n".join(PARAGRAPHS)

    def __call__(
        self, body, url=url, content_type="text/html; charset=utf-8", headers=None, is_final=False, **options
    ):
        body = body.encode() if isinstance(body, str) else body
        headers = {"content-type": content_type, **(headers or {})}
        return extract_document(RawDocument(url, body, headers=headers, is_final=is_final, **options))

    def extract_page(self, body, **options):
        result = self(body, is_final=True, **options)
        assert result.error is None
        return result.page

    def extract_error_code(self, body, **options):
        result = self(body, is_final=True, **options)
        assert result.page is None
        return result.error.code

    def convert_markup(self, markup):
        """Return the Markdown for `markup` appended to an article."""
        text = self.extract_page(f"<article>{self.article_html}{markup}</article>").text
        assert text.startswith(self.article_markdown)
        return text.removeprefix(self.article_markdown).lstrip("\n")

    def build_large_page(self, markup=""):
        """Return a large page with the menus and scripts of a real site, and `markup` at the end of its text."""
        menu = "".join(f"<li><a href=/s/{index}>Section {index}</a></li>" for index in range(120))
        extra_paragraphs = "".join(
            f"<p>On day {index} the gauge was read at dawn and again at dusk, and both readings agreed.</p>"
            for index in range(20)
        )
        main = f"<main>{self.article_html}{extra_paragraphs}{markup}</main>"
        return f"<script src=/site.js></script><nav><ul>{menu}</ul></nav>{main}"


@pytest.fixture(scope="session")
def extractor():
    return DocumentExtractor()
