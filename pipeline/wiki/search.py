"""Ranked full-text search of the latest version of each captured page."""

import json
import os
import re
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InvalidArgumentError
from ..extract.markdown.page_markers import remove_page_markers
from ..models.records import FoundSource, Record
from . import capture_log
from .catalog import RenamedFiles, get_text_field
from .index import LogIndex, convert_index_errors
from .markdown import extract_body
from .passages import LINK_TARGET, UNSPACED_RUN, WORD, find_snippet, fold_text, split_bigrams

MAX_WORDS = 64
# One `stat` costs about 3 µs. In a larger wiki, each search checks the next batch of files for edits.
EDIT_CHECK_BATCH_SIZE = 5000
_FULL_EDIT_CHECK_INTERVAL_SECONDS = 10
# BM25 gives almost no weight to a term that is in over half of the pages, and costs about 1 µs for each page of
# each term. Such terms are scored while their number times the page count is within this limit.
MAX_COMMON_TERM_POSTINGS = 100_000
_COMMON_TERM_FREQUENCY = 0.6
_SAMPLE_WINDOW_COUNT = 8
_SAMPLE_WINDOW_ROWS = 125
_PROBED_CANDIDATE_COUNT = 100
_SNIPPET_WINDOW_CHARS = 30_000

_FTS_OPTIONS = "content='', tokenize=\"porter unicode61 categories 'L* N* M*' remove_diacritics 0\""
# The hash of this text, SQL comments included, is the index file name: any edit forces a rebuild.
_INDEX_SCHEMA = f"""
-- `texts` holds no copy of the text, which it needs to delete a row. `page` has the current rows.
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(title, body, {_FTS_OPTIONS});
CREATE TABLE IF NOT EXISTS page (row INTEGER PRIMARY KEY AUTOINCREMENT, page_id UNIQUE, id, path UNIQUE, title, url,
    file_version);
CREATE TABLE IF NOT EXISTS indexed_text (row INTEGER PRIMARY KEY, page_id, digest);
CREATE TABLE IF NOT EXISTS gone (page_id PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS replaced (row INTEGER PRIMARY KEY);
CREATE TRIGGER IF NOT EXISTS forget AFTER DELETE ON page BEGIN INSERT INTO replaced VALUES (old.row); END;
CREATE TABLE IF NOT EXISTS edit_check (one INTEGER PRIMARY KEY, last_row, completed_at);
INSERT OR IGNORE INTO edit_check VALUES (1, 0, 0);
"""
_RANKED_ROWS_SQL = """
SELECT rowid, bm25(texts, 8, 1) AS score FROM texts WHERE texts MATCH :ranked AND +rowid NOT IN replaced {}
ORDER BY score, rowid DESC LIMIT :limit
"""
_HAS_ALL_PHRASES_SQL = "AND +rowid IN (SELECT rowid FROM texts WHERE texts MATCH :all)"
# The tokenizer would reduce C++, C# and C to the same token.
_LANGUAGE_NAME_SYMBOL = re.compile(r"#(?<=\b[cf]#)|\+\+(?<=\bc\+\+)")


class _ScoredPage(NamedTuple):
    score: float
    row: int
    page_id: str
    path: Path
    title: str
    url: str
    is_gone: bool


def find_sources(
    directories: Iterable[Path], index_root: Path, query: str, limit: int = 10
) -> list[FoundSource]:
    """Return up to `limit` pages that contain every word of `query`, best match first."""
    if not query.strip():
        raise InvalidArgumentError(
            "The query is empty. Pass one or more words, as in `lsearch find spring tides`."
        )
    if limit < 1:
        raise InvalidArgumentError(f"limit must be at least 1, but is {limit}.")
    phrases = _parse_phrases(query)
    if sum(map(len, phrases)) > MAX_WORDS:
        raise InvalidArgumentError(f"The query exceeds {MAX_WORDS} words. Keep only the most specific ones.")
    hits: list[_ScoredPage] = []
    for directory in directories:
        files = RenamedFiles(directory, index_root)
        hits += _query_index(files, partial(_search_index, files, phrases, min(limit, 1 << 31)))
    results: dict[str, FoundSource] = {}
    for hit in sorted(hits, key=lambda hit: hit.score):
        if len(results) < limit and hit.page_id not in results and (text := _read_body(hit.path)) is not None:
            snippet = _build_snippet(text.partition("\n")[2], phrases) or hit.title
            results[hit.page_id] = {
                "title": hit.title,
                "url": hit.url,
                "path": str(hit.path),
                "snippet": snippet,
            }
            if hit.is_gone:
                results[hit.page_id]["status"] = "gone"
    return list(results.values())


def refresh_search_index(directory: Path, index_root: Path) -> None:
    """Index the captures added and edited since the last search. Does not block writers."""
    files = RenamedFiles(directory, index_root)
    _query_index(files, partial(_check_all_files, files))


def create_search_index(files: RenamedFiles) -> LogIndex:
    return LogIndex(files.directory, files.index_root, _INDEX_SCHEMA, partial(_index_record, files))


def delete_search_pages(
    connection: sqlite3.Connection, page_ids: Collection[str], titled_paths: Iterable[tuple[str, Path]]
) -> bool:
    """Delete every text that the pages have had. Return False if one of them is no longer in any of the files."""
    versions = {
        _compute_digest(title, text): (title, text)
        for title, path in titled_paths
        if (text := _read_body(path))
    }
    in_pages, parameters = "page_id IN (SELECT value FROM json_each(?))", [json.dumps(list(page_ids))]
    rows = connection.execute(
        f"DELETE FROM indexed_text WHERE {in_pages} RETURNING row, digest", parameters
    ).fetchall()
    if any(digest not in versions for _, digest in rows):
        return False
    # Without this option, FTS5 keeps the terms and adds a marker for each.
    connection.execute("INSERT INTO texts (texts, rank) VALUES ('secure-delete', 1)")
    connection.executemany(
        "INSERT INTO texts (texts, rowid, title, body) VALUES ('delete', ?, ?, ?)",
        ((row, *_build_columns(*versions[digest])) for row, digest in sorted(rows)),
    )
    for table in ("page", "gone"):
        connection.execute(f"DELETE FROM {table} WHERE {in_pages}", parameters)
    return True


def _query_index[T](files: RenamedFiles, query: Callable[[sqlite3.Connection], T]) -> T:
    directory, index_root = files.directory, files.index_root
    with (
        convert_index_errors(index_root),
        capture_log.open_for_reading(directory) as (log_file, end),
        closing(create_search_index(files)) as index,
    ):
        return index.run_query(log_file, end, query)


def _index_record(files: RenamedFiles, connection: sqlite3.Connection, _: int, record: Record) -> None:
    previous_page_id = get_text_field(record, "previous_page_id")
    if not capture_log.is_page_record(record):
        if previous_page_id and record.get("status") == "gone":
            connection.execute("INSERT OR IGNORE INTO gone VALUES (?)", [previous_page_id])
        return
    page_id, delete_sql = record["page_id"], "DELETE FROM page WHERE page_id = ?"
    connection.execute("DELETE FROM gone WHERE page_id = ?", [page_id])
    if previous_page_id:
        connection.execute(delete_sql, [previous_page_id])
    original_id = get_text_field(record, "alias_of")
    sql = "SELECT 1 FROM page WHERE page_id = ? AND id = ? AND file_version IS NOT NULL"
    if original_id not in (None, page_id) and connection.execute(sql, [original_id, record["id"]]).fetchone():
        connection.execute(delete_sql, [page_id])
    elif not connection.execute(sql, [page_id, record["id"]]).fetchone():
        _index_page(files, connection, page_id, record["id"], record["path"], record["title"], record["url"])


def _index_page(
    files: RenamedFiles,
    connection: sqlite3.Connection,
    page_id: str,
    version_id: str,
    recorded_path: str,
    title: str,
    url: str,
) -> None:
    """A page without a readable file gets a row but no text, so that its restored file is indexed."""
    path = files.locate_file(version_id, recorded_path)
    connection.execute("DELETE FROM page WHERE page_id = ? OR path = ?", [page_id, path or recorded_path])
    file_version = path and _get_file_version(str(files.directory / path))
    values = [page_id, version_id, path or recorded_path, title, url, file_version]
    row_id = connection.execute("INSERT INTO page VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
    if path and (text := _read_body(files.directory / path)) is not None:
        values = [row_id, *_build_columns(title, text)]
        connection.execute("INSERT INTO texts (rowid, title, body) VALUES (?, ?, ?)", values)
        connection.execute(
            "INSERT INTO indexed_text VALUES (?, ?, ?)", [row_id, page_id, _compute_digest(title, text)]
        )


def _build_columns(title: str, text: str) -> list[str]:
    return [_prepare_for_tokenizer(title), _prepare_for_tokenizer(LINK_TARGET.sub("]", text))]


def _compute_digest(title: str, text: str) -> str:
    return capture_log.compute_sha256(f"{title}\0{text}".encode())[:16]


def _get_file_version(path: str) -> int | None:
    """Return a number that changes with every write. Unlike the modification time, no tool can preserve it."""
    try:
        file_stat = os.stat(path)
    except OSError:
        return None
    return file_stat.st_ctime_ns + file_stat.st_size


def _reindex_edited_files(
    files: RenamedFiles, connection: sqlite3.Connection, first_row: int, last_row: int
) -> bool:
    """Return whether the file of any page from `first_row` to `last_row` was edited, renamed, deleted or restored."""
    pages = connection.execute(
        "SELECT row, id, path, file_version FROM page WHERE row BETWEEN ? AND ?", [first_row, last_row]
    )
    prefix = f"{files.directory}/"
    edited_rows = [
        row
        for row, version_id, path, version in pages
        if (
            files.locate_file(version_id, path)
            if version is None
            else _get_file_version(prefix + path) != version
        )
    ]
    with connection:
        for row in edited_rows:
            sql = "SELECT page_id, id, path, title, url FROM page WHERE row = ?"
            if page := connection.execute(sql, [row]).fetchone():
                _index_page(files, connection, *page)
    return bool(edited_rows)


def _get_last_row(connection: sqlite3.Connection) -> int:
    return connection.execute("SELECT max(row) FROM page").fetchone()[0] or 0


def _check_all_files(files: RenamedFiles, connection: sqlite3.Connection) -> bool:
    has_edits = _reindex_edited_files(files, connection, 0, _get_last_row(connection))
    with connection:
        connection.execute("UPDATE edit_check SET completed_at = ?", [time.time()])
    return has_edits


def _check_next_files(files: RenamedFiles, connection: sqlite3.Connection) -> bool:
    """Check `EDIT_CHECK_BATCH_SIZE` files in rotation. Return whether those were all the files."""
    nth_row_sql = "SELECT row FROM page WHERE row > ? ORDER BY row LIMIT 1 OFFSET ?"
    is_single_batch = not connection.execute(nth_row_sql, [0, EDIT_CHECK_BATCH_SIZE]).fetchone()
    [start] = [0] if is_single_batch else connection.execute("SELECT last_row FROM edit_check").fetchone()
    [end] = connection.execute(nth_row_sql, [start, EDIT_CHECK_BATCH_SIZE - 1]).fetchone() or [0]
    _reindex_edited_files(files, connection, start + 1, end or _get_last_row(connection))
    if not is_single_batch:
        with connection:
            connection.execute("UPDATE edit_check SET last_row = ?", [end])
    return is_single_batch


def _read_body(path: Path) -> str | None:
    try:
        return remove_page_markers(extract_body(capture_log.read_capture_file(path)).decode(errors="replace"))
    except OSError:
        return None


def _normalize_text(text: str) -> str:
    return _LANGUAGE_NAME_SYMBOL.sub(
        lambda symbol: "sharp " if symbol[0] == "#" else "plusplus ", fold_text(text)
    )


def _prepare_for_tokenizer(text: str) -> str:
    """Normalize `text`, split unspaced scripts into bigrams, and append their unigrams."""
    text = _normalize_text(text)
    if text.isascii():
        return text
    unigrams = " ".join(set("".join(UNSPACED_RUN.findall(text))))
    return UNSPACED_RUN.sub(lambda run: f" {' '.join(split_bigrams(run[0]))} ", text) + f" {unigrams}"


def _parse_phrases(query: str) -> list[list[str]]:
    """Split `query` into phrases, each a list of terms that must be adjacent. `node.js` is one phrase."""
    text = _normalize_text(capture_log.replace_surrogates(query))
    spaced_phrases = [WORD.findall(word) for word in UNSPACED_RUN.sub(" ", text).split()]
    return [*filter(None, spaced_phrases), *map(split_bigrams, UNSPACED_RUN.findall(text))]


def _search_index(
    files: RenamedFiles, phrases: list[list[str]], limit: int, connection: sqlite3.Connection
) -> list[_ScoredPage]:
    if not phrases:
        return []
    is_current = _check_next_files(files, connection)
    hits = _rank_pages(files, phrases, limit, connection)
    if is_current:
        return hits
    # A large wiki may have unchecked edits. Neither a hit nor the absence of hits may be stale.
    while sum(_reindex_edited_files(files, connection, hit.row, hit.row) for hit in hits):
        hits = _rank_pages(files, phrases, limit, connection)
    [completed_at] = connection.execute("SELECT completed_at FROM edit_check").fetchone()
    is_check_due = not 0 <= time.time() - completed_at < _FULL_EDIT_CHECK_INTERVAL_SECONDS
    if not hits and is_check_due and _check_all_files(files, connection):
        return _rank_pages(files, phrases, limit, connection)
    return hits


def _rank_pages(
    files: RenamedFiles, phrases: list[list[str]], limit: int, connection: sqlite3.Connection
) -> list[_ScoredPage]:
    """Return the `limit` best of all the pages that contain every phrase."""
    # Terms contain only letters and digits, so a quoted term cannot contain FTS5 syntax.
    terms = sorted({f'"{term}"' for phrase in phrases for term in phrase})
    parameters = {
        "all": " ".join(f'"{" ".join(phrase)}"' for phrase in phrases),
        "ranked": " ".join(_select_ranked_terms(terms, connection)),
        "limit": limit + _PROBED_CANDIDATE_COUNT,
    }
    # Probing the best candidates is usually enough, and faster than listing every page that has all the phrases.
    candidates = connection.execute(_RANKED_ROWS_SQL.format(""), parameters).fetchall()
    probe_sql = "SELECT 1 FROM texts WHERE texts MATCH ? AND rowid = ?"
    matches = (
        (row, score)
        for row, score in candidates
        if connection.execute(probe_sql, [parameters["all"], row]).fetchone()
    )
    rows = list(islice(matches, limit))
    if len(rows) < limit and len(candidates) == parameters["limit"]:
        rows = connection.execute(_RANKED_ROWS_SQL.format(_HAS_ALL_PHRASES_SQL), parameters).fetchmany(limit)
    page_sql = "SELECT page_id, path, title, url, page_id IN gone FROM page WHERE row = ?"
    return [
        _ScoredPage(score, row, page_id, files.directory / path, title, url, is_gone)
        for row, score in rows
        for page_id, path, title, url, is_gone in connection.execute(page_sql, [row])
    ]


def _select_ranked_terms(terms: list[str], connection: sqlite3.Connection) -> list[str]:
    """Return `terms` without the common ones that exceed `MAX_COMMON_TERM_POSTINGS`."""
    row_count = _get_last_row(connection)
    if row_count * len(terms) <= MAX_COMMON_TERM_POSTINGS:
        return terms
    window_rows = max(1, min(_SAMPLE_WINDOW_ROWS, row_count // _SAMPLE_WINDOW_COUNT))
    starts = [row_count * index // _SAMPLE_WINDOW_COUNT for index in range(_SAMPLE_WINDOW_COUNT)]
    sql = "SELECT count(*) FROM texts WHERE texts MATCH ? AND rowid > ? AND rowid <= ?"
    frequencies = {
        term: sum(
            connection.execute(sql, [term, start, start + window_rows]).fetchone()[0] for start in starts
        )
        / (window_rows * len(starts))
        for term in terms
    }
    rare_count = sum(frequency < _COMMON_TERM_FREQUENCY for frequency in frequencies.values())
    return sorted(terms, key=frequencies.__getitem__)[
        : rare_count or max(1, MAX_COMMON_TERM_POSTINGS // row_count)
    ]


def _build_snippet(text: str, phrases: list[list[str]]) -> str:
    terms = [term for phrase in phrases for term in phrase]
    if len(text) > _SNIPPET_WINDOW_CHARS:
        # In a long page, search only a window around the first occurrence of the longest term.
        term_offset = text.lower().find(max(terms, key=len))
        start = text.rfind("\n", 0, max(0, term_offset - _SNIPPET_WINDOW_CHARS // 10)) + 1
        text = text[start : max(start, term_offset) + _SNIPPET_WINDOW_CHARS]
    return find_snippet(text, " ".join(terms))
