"""Defaults, limits and timeouts. Heuristics that only one algorithm uses stay in its module."""

import os

_DAY_SECONDS = 86_400
_CPU_COUNT = os.cpu_count() or 1

# Requests
WIKI_DIRECTORY = "raw/lsearch"
PAGE_TIMEOUT_SECONDS = 15
"""For one page, counted from when it has a tab."""
MAX_TIMEOUT_SECONDS = 3600
CRAWL_PAGES = 500
MAX_CRAWL_PAGES = 100_000
"""The links that a crawl has not yet followed are in memory."""
MAX_ARTICLE_PAGES = 20
"""The most pages of one article that are read. Long hardware reviews have about this many."""
RESULTS_PER_PAGE = 10
"""The result count of a search with no limit. One results page has about this many."""
MAX_RESULTS = 100
MAX_START_PAGE = 20
FIND_LIMIT = 10
FOCUS_CHARS = 4000
"""The text length of `read --focus` with no `--max-chars`: about 1,000 tokens."""
MAX_ARGUMENT_CHARS = 10_000_000
"""For one argument of a page command, such as a request body."""
MAX_REQUEST_BYTES = 128 << 20
"""For one request on the worker's socket. It must hold the largest query file as JSON."""

# Saved assets
MAX_IMAGE_BYTES = 20 << 20
MAX_PAGE_IMAGES = 200
MAX_PAGE_IMAGE_BYTES = 100 << 20
"""No further image is requested once a page's images have this size. They stay in memory until it is stored."""
PAGE_IMAGES_TIMEOUT_SECONDS = 180
"""For all the images of a page. It allows for `MAX_PAGE_IMAGES` intervals of a site that two jobs share."""

# Tools for agents
MAX_TOOL_RESULTS = 20
TOOL_FETCH_CHARS = 4000
MAX_TOOL_FETCH_CHARS = 20_000
MAX_TOOL_WAIT_SECONDS = 50
"""MCP clients commonly time out after 60 seconds."""
HTTP_PORT = 8099
"""The port of local-web-search, whose clients `serve` supports."""

# Retention
CACHE_TTL_SECONDS = 300
CACHE_RETENTION_SECONDS = _DAY_SECONDS
"""A later slice of a page must come from the same text as the first, however late it is requested."""
MAX_CACHE_ENTRIES = 2000
MAX_CACHE_BYTES = 64 << 20
"""After compression. It holds the text of the largest page that can be read."""
RESULT_ID_RETENTION_SECONDS = 90 * _DAY_SECONDS
RUN_RETENTION_SECONDS = 90 * _DAY_SECONDS
"""For finished runs. Their receipts stay in the wiki directory."""

# Retries and crashes
JOB_RETRIES = 2
FIRST_RETRY_DELAY_SECONDS = 1
RETRY_BACKOFF_FACTOR = 3
MAX_RETRY_AFTER_SECONDS = 600
"""A longer `Retry-After` suspends the site: its items are held, and the run pauses after the other sites."""
CRASHES_BEFORE_ISOLATION = 2
"""Jobs that were running at this many crashes run one at a time, so that only the cause fails."""
MAX_CRASHES = 5

# Sites
HOST_INTERVAL_SECONDS = 0.25
SITE_BACKOFF_SECONDS = (1, 2, 4, 8, 16, 32)
"""After consecutive 429 or 503 responses. The sum exceeds the common rate limit window of one minute."""
SITE_SUSPENSION_SECONDS = 300
"""After one more such response. A new run or `resume` ends it early."""
MAX_SITE_SUSPENSION_SECONDS = _DAY_SECONDS
"""Limits the effect of an erroneous `Retry-After`."""
MAX_INTERACTIVE_BACKOFF_SECONDS = 10
"""A page of `map` fails instead of waiting for a longer backoff."""
MAX_PAGES_TO_OPEN = 10

# Engines
CHALLENGE_TIMEOUT_SECONDS = 10
"""How long a challenge may run, with no input, before it is reported."""
ENGINE_COOLDOWN_SECONDS = 15 * 60
"""How long an engine is skipped after it blocks the browser or is unreachable."""
INTERACTIVE_ENGINE_INTERVAL_SECONDS = 1
"""Between interactive searches on one engine, and between the pages of one search."""
ENGINE_INTERVAL_JITTER = 0.4
"""The largest random fraction that is added to an interval."""

# Concurrency
INTERACTIVE_TABS = 8
INTERACTIVE_JOB_SLOTS = 64
"""More than `INTERACTIVE_TABS`, because a search that waits for its engine holds no tab."""
BATCH_TABS = 16
EXISTING_BROWSER_BATCH_TABS = 6
"""In the user's own window, where the tabs are visible."""
BATCH_SLOTS_DURING_INTERACTIVE_REQUEST = 2
MAX_BATCH_PAUSE_SECONDS = 1
PAGES_PER_SITE = 2
BATCH_CPU_SLOTS = 3 * _CPU_COUNT
"""Chrome has one task queue for all tabs. More active pages only add latency to interactive requests."""
BATCH_RENDER_SLOTS = 4 * _CPU_COUNT
"""More pages that render at once would starve each other until their deadlines."""
EXTRACTION_PROCESSES = min(_CPU_COUNT, 3)
"""Above three, Chrome's browser thread is the bottleneck."""
CONCURRENT_DOCUMENTS = 3
"""PDF, Office and EPUB files, each in a process of its own. Interactive reads and batches each have this many."""

# The worker
APPROVAL_TIMEOUT_SECONDS = 60
"""For the user to answer Chrome's remote debugging prompt."""
MIN_STALL_TIMEOUT_SECONDS = 2
"""A busy Chrome can be silent for a shorter time, so a shorter `--timeout` does not apply to a stall."""
MIN_BATCH_STALL_TIMEOUT_SECONDS = 10
"""A stall pauses a run until `resume`, so a run waits longer."""
WORKER_BUSY_TIMEOUT_SECONDS = 120
"""For a silent worker that is not suspended. It exceeds `WORKER_LEASE_TIMEOUT_SECONDS`."""
EXTRACTION_TIMEOUT_SECONDS = 120
DOCUMENT_PAGE_SECONDS = 20
"""Added to the extraction timeout for each page of a PDF. OCR of a dense page on a busy core takes about 10."""
MAX_DOCUMENT_SECONDS = 3 * 3600
MAX_EXTRACTION_BYTES = 1 << 30
"""The resident memory at which an extraction process is killed."""
IDLE_DOCUMENT_PROCESS_SECONDS = 30
INDEX_TIMEOUT_SECONDS = 3600
"""For updating the search index after a run."""
IDLE_TAB_SECONDS = 3
WORKER_IDLE_SECONDS = 600
WORKER_LEASE_TIMEOUT_SECONDS = 90
"""For the previous worker to exit. It exceeds `WORKER_PAUSE_TIMEOUT_SECONDS`."""
WORKER_PAUSE_TIMEOUT_SECONDS = 60
"""For a stopping worker to write the receipts of its runs."""
