"""The database schema. The names of migrations are stored, and a released migration never changes."""

import json
import os
from compression import zstd

from sqlite_utils import Database, Migrations

from ..errors import ErrorCode, LsearchError
lazy from ..urls import get_page_key
lazy from ..wiki.capture_log import compute_page_id

migrations = Migrations("lsearch")

_FIRST_TABLES = """
CREATE TABLE run (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL CHECK (state IN ('running', 'paused', 'done', 'cancelled')),
    halt TEXT,
    out TEXT NOT NULL,
    source TEXT NOT NULL,
    options TEXT NOT NULL,
    context TEXT NOT NULL,
    created_at REAL NOT NULL,
    resumed_at REAL NOT NULL,
    tabs_opened INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE job (
    -- Never reused: it identifies the item in wiki records.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    lane TEXT NOT NULL,
    request TEXT NOT NULL,
    run_id TEXT REFERENCES run (id),
    line INTEGER,
    state TEXT NOT NULL CHECK (state IN (
        'queued', 'held', 'expanded', 'new', 'changed', 'unchanged', 'blocked', 'failed', 'skipped', 'cancelled'
    )),
    attempt INTEGER NOT NULL DEFAULT 1,
    crashes INTEGER NOT NULL DEFAULT 0,
    url TEXT,
    seq INTEGER,
    error TEXT
);
CREATE INDEX job_by_run ON job (run_id, state);
CREATE TABLE line (
    run_id TEXT NOT NULL REFERENCES run (id),
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX line_by_run ON line (run_id);
CREATE TABLE message (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue TEXT NOT NULL,
    lane TEXT NOT NULL,
    job_id INTEGER NOT NULL,
    data BLOB NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('ready', 'scheduled', 'reserved')),
    due REAL
);
CREATE INDEX message_by_lane ON message (queue, state, lane);
CREATE INDEX message_by_due ON message (queue, due) WHERE due IS NOT NULL;
-- Huey's key-value table, which holds revocations.
CREATE TABLE kv (queue TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (queue, key));
CREATE TABLE cache (
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    stored_at REAL NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (scope, key)
);
CREATE INDEX cache_by_age ON cache (stored_at);
CREATE TABLE result (id TEXT PRIMARY KEY, stored_at REAL NOT NULL, value TEXT NOT NULL);
CREATE INDEX result_by_age ON result (stored_at);
CREATE TABLE rest (
    scope TEXT NOT NULL,
    engine TEXT NOT NULL,
    since REAL NOT NULL,
    url TEXT NOT NULL,
    PRIMARY KEY (scope, engine)
);
CREATE TABLE tab (id TEXT PRIMARY KEY, place TEXT NOT NULL, run_id TEXT);
CREATE TABLE page_tab (
    id TEXT PRIMARY KEY,
    place TEXT NOT NULL,
    own INTEGER NOT NULL DEFAULT 0,
    granted INTEGER NOT NULL DEFAULT 0,
    current INTEGER NOT NULL DEFAULT 0,
    named TEXT
);
CREATE TABLE borrowed_chrome (dir TEXT PRIMARY KEY);
"""


@migrations(name="first_tables")
def create_first_tables(database: Database) -> None:
    for statement in _FIRST_TABLES.split(";\n"):
        database.conn.execute(statement)


_RENAMED_COLUMNS = {
    "run": {"halt": "stop_reason", "out": "wiki_directory"},
    "job": {"lane": "concurrency_key", "request": "payload", "crashes": "crash_count"},
    "message": {"lane": "concurrency_key"},
    "cache": {"scope": "namespace"},
    "engine_cooldown": {"scope": "namespace", "since": "started_at"},
    "pooled_tab": {"place": "browser_key"},
    "page_tab": {
        "place": "browser_key",
        "own": "is_owned",
        "granted": "is_granted",
        "current": "is_current",
        "named": "user_origin",
    },
    "temporary_browser": {"dir": "directory"},
}


@migrations(name="standard_names")
def rename_tables_and_columns(database: Database) -> None:
    database.rename_table("rest", "engine_cooldown")
    database.rename_table("tab", "pooled_tab")
    database.rename_table("borrowed_chrome", "temporary_browser")
    for table, columns in _RENAMED_COLUMNS.items():
        for old_name, new_name in columns.items():
            # Table.transform would copy every row.
            database.conn.execute(f'ALTER TABLE {table} RENAME COLUMN "{old_name}" TO {new_name}')
    for table in ("job", "message"):
        database.conn.execute(
            f"UPDATE {table} SET concurrency_key = 'crash_isolation' WHERE concurrency_key = 'suspect'"
        )


@migrations(name="message_priority")
def add_message_priority(database: Database) -> None:
    database.table("message").add_column("priority", int, not_null_default=0)
    database.conn.execute("DROP INDEX message_by_lane")
    database.conn.execute(
        "CREATE INDEX message_by_key ON message (queue, state, concurrency_key, priority DESC)"
    )


@migrations(name="compressed_cache")
def compress_cache(database: Database) -> None:
    def compress_text(text: str) -> bytes:
        return zstd.compress(text.encode())

    database.conn.create_function("compress", 1, compress_text)
    database.conn.execute("UPDATE cache SET value = compress(value)")


@migrations(name="site_backoff")
def create_site_backoff_table(database: Database) -> None:
    database.conn.execute(
        "CREATE TABLE site_backoff (concurrency_key TEXT PRIMARY KEY, ends_at REAL NOT NULL, "
        "status INTEGER NOT NULL, is_suspended INTEGER NOT NULL)"
    )


@migrations(name="crawls")
def create_crawl_tables(database: Database) -> None:
    database.conn.execute("ALTER TABLE run ADD COLUMN crawls TEXT")
    database.conn.execute(
        "CREATE TABLE crawl_visit (id INTEGER PRIMARY KEY AUTOINCREMENT, run_id TEXT NOT NULL REFERENCES run (id), "
        "crawl_url TEXT NOT NULL, visit BLOB NOT NULL)"
    )
    database.conn.execute("CREATE INDEX crawl_visit_by_run ON crawl_visit (run_id)")


@migrations(name="refresh_outcomes")
def allow_refresh_outcomes(database: Database) -> None:
    """SQLite cannot alter a CHECK constraint, but documents this edit for one that every stored row satisfies."""
    [version] = database.conn.execute("PRAGMA schema_version").fetchone()
    database.conn.execute("PRAGMA writable_schema = ON")
    database.conn.execute(
        "UPDATE sqlite_schema SET sql = replace(sql, ?, ?) WHERE type = 'table' AND name = 'job'",
        ["'unchanged', ", "'unchanged', 'moved', 'gone', "],
    )
    database.conn.execute(f"PRAGMA schema_version = {version + 1}")
    database.conn.execute("PRAGMA writable_schema = RESET")


# The URLs that were named in the runs that the database still has, and that did not redirect.
_NAMED_PAGES_SQL = """
SELECT run.wiki_directory, job.url, coalesce(json_extract(run.context, '$.authority'), 'user')
FROM job JOIN run ON run.id = job.run_id
WHERE job.state IN ('new', 'changed', 'unchanged') AND json_extract(payload, '$.named')
    AND json_extract(payload, '$.url') = job.url
"""


@migrations(name="page_sources")
def create_page_source_table(database: Database) -> None:
    database.conn.execute(
        "CREATE TABLE page_source (wiki_directory TEXT NOT NULL, page_id TEXT NOT NULL, url TEXT, "
        "authority TEXT NOT NULL DEFAULT 'page', may_be_local INTEGER NOT NULL DEFAULT 0, "
        "checked_at REAL NOT NULL DEFAULT 0, revalidation BLOB, PRIMARY KEY (wiki_directory, page_id))"
    )
    database.conn.executemany(
        "INSERT OR REPLACE INTO page_source (wiki_directory, page_id, url, authority) VALUES (?, ?, ?, ?)",
        [
            (
                json.dumps(os.path.realpath(json.loads(directory))),
                compute_page_id(get_page_key(url)),
                url,
                authority,
            )
            for directory, url, authority in database.conn.execute(_NAMED_PAGES_SQL)
        ],
    )


# SQLite checks the structure of pages, not their values. One invalid value here would stop every worker.
# The query must match the latest schema: a database in which it fails or finds a row counts as corrupt.
SELECT_INVALID_JSON = """
SELECT 1 FROM run
WHERE NOT (json_valid(wiki_directory) AND json_valid(source) AND json_valid(options) AND json_valid(context))
UNION ALL SELECT 1 FROM job WHERE run_id IS NOT NULL AND NOT json_valid(payload)
UNION ALL SELECT 1 FROM message WHERE NOT json_valid(CAST(data AS TEXT))
"""


def has_pending_migrations(database: Database) -> bool:
    """Raises `unsupported` for a database that a newer release has migrated."""
    known = {migration.name for migration in migrations.pending(Database(memory=True, execute_plugins=False))}
    applied = {migration.name for migration in migrations.applied(database)}
    if applied - known:
        raise LsearchError(
            ErrorCode.UNSUPPORTED, "A newer lsearch wrote this state directory. Upgrade lsearch to use it."
        )
    return applied != known
