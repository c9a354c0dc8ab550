"""Run the example in docs/wiki.md verbatim."""

import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

WIKI_DOC_PATH = Path(__file__).parents[2] / "docs/wiki.md"


def test_wiki_example_captures_and_compiles_only_new_sources(lsearch):
    section = WIKI_DOC_PATH.read_text().partition("## From a wiki")[2].partition("\n## ")[0]
    blocks = re.findall(r"(?s)```(python|sh)\n(.*?)```", section)
    env = lsearch.env | {"PATH": f"{Path(sys.executable).parent}:{lsearch.env['PATH']}"}
    for language, code in blocks * 2:
        subprocess.run([language, "-c", code], cwd=lsearch.cwd, env=env, check=True, capture_output=True)

    index = MarkdownIt().render((lsearch.cwd / "index.md").read_text())
    sources = lsearch.read_sources()
    assert index.count("<blockquote>") == len(sources) == 4
    for name, (front_matter, _) in sources.items():
        assert f'<a href="raw/lsearch/{name}">{front_matter["title"]}</a>' in index
        assert front_matter["excerpt"] in index and front_matter["excerpt_url"] in index
