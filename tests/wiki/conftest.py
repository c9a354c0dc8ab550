import json
from importlib.resources import files
from itertools import count

import jsonschema
import pytest
import yaml
from lsearch.pipeline.models.page import Page
from lsearch.pipeline.wiki.export import export_records
from lsearch.pipeline.wiki.receipt import OUTCOMES, write_receipt
from lsearch.pipeline.wiki.writer import Provenance, WikiWriter

PAGE_URL = "https://tides.example/notes"
PAGE_TEXT = "The moon pulls the sea into two bulges.\n\nSpring tides come at new and full moon."
TIMESTAMP = "2027-01-04T10:00:00Z"
SCHEMA_VALIDATORS = {
    path.name.removesuffix(".json"): jsonschema.Draft202012Validator(json.loads(path.read_text()))
    for path in (files("lsearch.pipeline.wiki") / "schemas").iterdir()
}


class WikiFixture:
    """A wiki directory with helpers to populate and inspect it."""

    def __init__(self, root):
        self.directory, self.index_root = root / "wiki", root / "index"
        self.writer = WikiWriter(self.directory, self.index_root)
        self._item_ids = count()

    def build_provenance(
        self, url=PAGE_URL, query=None, run_id="run_1", item_id=None, captured_at=TIMESTAMP, **fields
    ):
        return Provenance(
            run_id,
            item_id or str(next(self._item_ids)),
            url,
            query,
            "search.local-browser",
            captured_at,
            **fields,
        )

    def store_page(
        self, text=PAGE_TEXT, url=PAGE_URL, title="Tide notes", requested_url=None, **provenance_fields
    ):
        return self.writer.store_page(
            Page(url, title, text, "test"), self.build_provenance(requested_url or url, **provenance_fields)
        )

    def read_records(self):
        return list(export_records(self.directory))

    def read_markdown_files(self):
        return {path.name: path.read_bytes() for path in self.directory.glob("*.md")}

    def read_capture(self, record):
        """Return the front matter of the file of `record`, parsed by PyYAML, and its body."""
        front_matter, _, body = (
            (self.directory / record["path"]).read_bytes().removeprefix(b"---\n").partition(b"\n---\n")
        )
        return yaml.safe_load(front_matter), body

    def assert_matches_schema(self, schema_name, value):
        SCHEMA_VALIDATORS[schema_name].validate(value)
        assert set(value) <= set(SCHEMA_VALIDATORS[schema_name].schema["properties"])

    def write_receipt(self, run_id="run_1", **overrides):
        """Write the receipt of a run that has one input line for each of its records."""
        items = [
            {key: record[key] for key in ("outcome", "url", "seq", "error") if key in record}
            for record in self.read_records()
            if record["run_id"] == run_id
        ]
        counts = {name: sum(item["outcome"] == name for item in items) for name in OUTCOMES}
        lines = [
            {"line": number, "kind": "url", "text": item["url"] or "tides", "items": [item]}
            for number, item in enumerate(items, 1)
        ]
        report = {
            "id": run_id,
            "state": "done",
            "created_at": TIMESTAMP,
            "finished_at": TIMESTAMP,
            "connector": "search.local-browser",
            "options": {"limit": 3},
            "input": {"name": "queries.txt", "sha256": "0" * 64, "lines": len(lines)},
            "versions": {"lsearch": "0.1.0"},
            "counts": {"total": len(items), **counts},
            "teardown": {"tabs_opened": 1, "tabs_left": 0, "processes_left": [], "temporary_left": []},
            "lines": lines,
        }
        return write_receipt(self.writer, report | overrides)


@pytest.fixture(scope="session")
def create_wiki_fixture():
    return WikiFixture


@pytest.fixture
def wiki_fixture(tmp_path):
    fixture = WikiFixture(tmp_path)
    with fixture.writer:
        yield fixture
