"""The capture status of pages that do not show their article, even when they are rendered."""

import json

TEXT = "The harbour gauge records the height of the water during spring tides. " * 12
PAGE_HTML = (
    "<!doctype html><title>Harbour gauge readings and spring tides</title>"
    "<meta name=description content='How the harbour gauge records the height of water during spring tides'>"
    "<script>self.started = true</script><script type=application/ld+json>{}</script>"
    "<p>Please download a newer browser for a better experience.</p></html>"
)


def test_missing_article_is_read_from_json_ld_or_partial(lsearch, web):
    declared_url, missing_url = (
        web.add_page(
            f"https://tides.test/{name}", PAGE_HTML.format(json.dumps({"@type": "Article", **entity}))
        )
        for name, entity in (("declared", {"articleBody": TEXT}), ("missing", {}))
    )
    lsearch.run_capture([declared_url, missing_url])
    records = {record["url"]: record for record in lsearch.read_records()}
    assert (records[declared_url]["capture_status"], records[declared_url]["extractor"]) == (
        "complete",
        "JSON-LD",
    )
    assert records[missing_url]["capture_status"] == "partial"
