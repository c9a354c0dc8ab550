"""The `.gitattributes` file with which git merges the log and leaves line endings as they were hashed."""

from pathlib import Path

from .capture_log import LOG_FILE_NAME

# The patterns match only lsearch's files, because the directory may also hold the user's.
_RULES = (
    f"/{LOG_FILE_NAME} text eol=lf merge=union",
    "/[0-9][0-9][0-9][0-9]-*.md text eol=lf",
    "/_assets/* -text",
    "/_crawls.jsonl text eol=lf merge=union",
)


def ensure_git_attributes(directory: Path) -> None:
    """Append the rules that the file lacks."""
    path = directory / ".gitattributes"
    if path.is_symlink():  # git does not follow it, and its target may be outside `directory`.
        return
    content = path.read_bytes() if path.exists() else b""
    if missing_rules := "".join(f"{rule}\n" for rule in _RULES if rule.encode() not in content):
        with path.open("a") as file:
            file.write(f"\n{missing_rules}" if content and not content.endswith(b"\n") else missing_rules)
