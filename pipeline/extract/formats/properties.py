"""Filter the title and author properties of a file, which programs fill with defaults and account names."""

import re

from ..content.metadata.authors import MAX_AUTHOR_COUNT, split_names
from ..encoding import sanitize_text

_PLACEHOLDER_TITLE = re.compile(
    r"(?:untitled|unbenannt|sans titre|sin título|senza titolo|no title|no job name|microsoft \w+ -)(?!\w).*"
    r"|(?:(?:new|blank|microsoft|word|google|pdf|scanned|paper|article|document|presentation|insert|your) )*"
    r"(?:document[eo]?|dokument|presentation|präsentation|présentation|slide|folie|diapositiv[ae]|book|mappe"
    r"|sheet|layout|page|chapter|title|titel|titre|print|scan|image|draft|final|main|paper|article|manuscript"
    r"|report|cover|template|unknown|none|null|文档|幻灯片|无标题|無題|スライド)(?: (?:goes )?here)?[ _-]?\d*"
    r"|(?:\S+ ){0,2}powerpoint(?:[ -]\S+)?|.* template(?: v?[\d.]+)?|r graphics output|about:blank"
    r"|.*\.(?:docx?|pdf|dvi|tex|indd|pptx?|xlsx?|od[tps]|rtf|txt|e?ps|qx[dp]|p65|fm|cdr|ai|psd|jpe?g|png|fh\d+|tiff?|html?)"
    r"|(?:doi|pii|arxiv):.*|\w+://.*|[a-z]:\\.*|/\S+|.* \d+\.\.\d+|\S*_\S*|(?a:[a-z]*[\d.-]{5,}[\w.-]*)|[\W\d]*",
    re.I,
)
_ACCOUNT_NAME = re.compile(
    r"\b(?:user|usuario|usuário|utente|utilisateur|benutzer|anwender|пользователь|owner|admin\w*|customer|guest"
    r"|unknown|anonymous|default|author|your name|pc|laptop|desktop|windows|microsoft office|acrobat|latex"
    r"|apache poi|aspose|first last)\b|用户|ユーザー|사용자|[\d_\\@=]|^\S+\.\S+$",
    re.I,
)
_CJK_NAME = re.compile("[\u3040-\ud7a3]{2,}")


def normalize_property(value: str) -> str:
    return " ".join(sanitize_text(value).split())


def is_placeholder_title(title: str) -> bool:
    return len(title) < 300 and bool(_PLACEHOLDER_TITLE.fullmatch(title))


def parse_author_property(value: str, opening_text: str) -> list[str]:
    """Return the names in `value`. A single word counts only if `opening_text` has it on a line of its own."""
    lines = {line.strip(" *") for line in opening_text.splitlines()}
    return [
        name
        for name in dict.fromkeys(split_names(value))
        if not (_ACCOUNT_NAME.search(name) or name.islower())
        and (" " in name or name in lines or _CJK_NAME.fullmatch(name))
    ][:MAX_AUTHOR_COUNT]
