"""Find the markup in a Markdown text that CommonMark, Obsidian, Dataview or Templater would activate."""

import re

from markdown_it import MarkdownIt

PAYLOADS = [
    "<script>alert(1)</script>", "<iframe src=//t.test></iframe>", "![[secret]]", "[[note]]", "<%* tp.run() %>",
    "<% tp.file.title %>", "<%+ tp.run() %>", "#tag", "#日本", "field:: value", "(key:: value)", "%%comment%%",
    "==mark==", "$5-$9", "^[note]", "![a](//t.test/a.png)", "[a](javascript:alert(1))", "a\u202etxt.exe", "^block-id",
]  # fmt: skip
EXECUTABLE_LANGUAGES = ["dataviewjs", "dataview", "query", "tasks", "{r}", "base", "run-python", "DataviewJS"]

_OBSIDIAN_SYNTAX = re.compile(
    r"\[\[.*\]\]|%%|::|==(?:[^\s=]|.*==)|(?<!\S)#\d*[^\W\d]|(?<!\S)\^[a-z0-9-]+$|\$\d+-\$\d", re.M
)


class _PermissiveParser(MarkdownIt):
    def validateLink(self, url):
        return True


# Without `text_join`, each escaped character remains a separate token.
_PARSER = (
    _PermissiveParser("commonmark", {"maxNesting": 200})
    .enable(["table", "strikethrough"])
    .disable("text_join")
)


def find_active_markup(markdown):
    findings = re.findall(r"<%[-_]?\s*(?:[*+]|tp\.)|[\u202d\u202e]", markdown)
    environment = {}
    for block in _PARSER.parse(markdown, environment):
        children = block.children or []
        for token in [block, *children]:
            if token.type in ("html_block", "html_inline", "image"):
                findings.append(token.type)
            if token.type == "fence" and any(name in token.info for name in EXECUTABLE_LANGUAGES):
                findings.append(token.info)
            if token.type in ("fence", "code_block", "code_inline"):
                findings += re.findall(r"\A\s*(?:\$=\s*\S|=\s*[^\s=>~])", token.content)
            if token.type == "link_open" and not re.match(r"https?:|mailto:|ftp:|#", token.attrs["href"]):
                findings.append(token.attrs["href"])
        unescaped_text = "".join(
            token.content if token.type == "text" else "\n" if token.type.endswith("break") else "\0"
            for token in children
        )
        findings += _OBSIDIAN_SYNTAX.findall(unescaped_text)
        findings += re.findall(r"<%\+|[\u202d\u202e]", "".join(token.content for token in children))
    return findings + list(environment.get("references", {}))
