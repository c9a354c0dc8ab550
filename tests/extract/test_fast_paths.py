"""Each index and fast path of extraction returns the same result as the general computation."""

from hypothesis import given, seed, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.dom.tree import parse_tree
from lsearch.pipeline.extract.element_index import ElementIndex
from lsearch.pipeline.extract.markdown.inline import resolve_url

BASE_URL = "https://tides.test/a/b?c=1"
URL_PARTS = ("a", "A", "1", "/", "//", "..", ".", "?", "#", "&", "=", "%", "@", ";", ":", "~", "(", "é")
MARKUP = (
    "<div class='a  b'>", "</div>", "<p id=a hidden>", "<p id=''>", "<META name=a>", "<svg><title class=c>",
    "</svg>", "<script src=a.js></script>", "text",
)  # fmt: skip


@seed(1)
@settings(deadline=None, database=None, max_examples=500)
@given(st.sampled_from(("http://", "https://")), st.lists(st.sampled_from(URL_PARTS), max_size=5))
def test_absolute_url_resolves_as_it_does_after_whitespace(scheme, parts):
    url = f"{scheme}Tides.test/{''.join(parts)}"
    assert resolve_url(BASE_URL, url) == resolve_url(BASE_URL, f" {url}")


@seed(1)
@settings(deadline=None, database=None)
@given(st.lists(st.sampled_from(MARKUP), max_size=8).map("".join))
def test_element_index_agrees_with_the_tree(markup):
    root, _ = parse_tree(markup, repairs_nesting=True)
    index = ElementIndex(root)
    for tag in ("div", "p", "meta", "title", "script", "video"):
        assert index.get_elements(tag) == list(root.iter(tag))
        assert list(index.iter_attributes(tag)) == [dict(element.attrib) for element in root.iter(tag)]
    classes = {f".{name}" for value in root.xpath("//@class") for name in value.split()}
    assert index.collect_names() == classes | {f"#{value}" for value in root.xpath("//@id") if value}
