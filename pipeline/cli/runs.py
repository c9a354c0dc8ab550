"""`lsearch capture` and the commands that control a run."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import click
from click import Argument, Option

from ..models.requests import CaptureOptions, SearchFilters
from ..models.wiki_requests import RefreshRequest
from .commands import CommandContext, CommandTable
from .options import build_managed_options, build_options, build_wiki_option
from .output import strip_control_characters, supports_styling
lazy from ..inputs.sources import merge_inputs, parse_queries, parse_source_arguments
lazy from ..replies import RunReply
lazy from .progress import show_progress_bar

COMMANDS = CommandTable()

_INCOMPLETE_EXIT_STATUS = 3
_DETACH_OPTION = Option(["--detach"], is_flag=True, help="Return once it is queued.")
_OPTIONAL_RUN_ARGUMENT = Argument(["run_id"], required=False, metavar="[RUN]")


@COMMANDS.register_command(
    "capture",
    Argument(
        ["sources"],
        nargs=-1,
        metavar="[SOURCE]...",
        type=click.Path(allow_dash=True, readable=False),
    ),
    Option(["--query", "queries"], multiple=True, metavar="TEXT", help="Search for this. Repeatable."),
    Option(["--tabs"], is_flag=True, help="Capture the open tabs as they stand."),
    build_wiki_option("The wiki folder."),
    *build_options(CaptureOptions, "limit"),
    *build_options(SearchFilters),
    *build_options(CaptureOptions, "crawl", "max_pages"),
    *build_options(CaptureOptions, "connector", "render", "refresh", "save_assets", "tags"),
    Option(["--dry-run"], is_flag=True, help="Only show where each line would be sent."),
    _DETACH_OPTION,
    *build_managed_options(),
    uses_browser=True,
)
def capture_sources(
    context: CommandContext,
    sources: tuple[str, ...],
    queries: tuple[str, ...],
    tabs: bool,
    dry_run: bool,
    detach: bool,
    out: str,
    **options: Any,
) -> None:
    """Save pages, search results and documents as sources.

    A SOURCE is a URL, a DOI or a result id; a file that lists those or queries (text, spreadsheet, bookmarks,
    lsearch's JSON, or - for standard input); or a PDF, Word, PowerPoint, OpenDocument, RTF or EPUB file.
    Exit status 3 means that some were blocked or failed.

    \b
    lsearch capture arxiv.org/abs/1706.03762 --query "attention mechanisms"
    lsearch capture queries.txt --managed
    lsearch capture papers/*.pdf
    """
    if not (sources or queries or tabs):
        raise click.UsageError("Missing argument 'SOURCE...'. Give a file, a URL, --query TEXT or --tabs.")
    client, capture_options = context.client, CaptureOptions(**options)
    inputs = [*parse_source_arguments(sources), *parse_queries(queries)]
    source = merge_inputs([*inputs, client.read_tab_input()] if tabs else inputs)
    if dry_run:
        context.print_json(client.preview_run(source, capture_options))
    else:
        _report_run(context, client.submit_run(source, out, capture_options), detach)


@COMMANDS.register_command(
    "refresh",
    Argument(["urls"], nargs=-1, metavar="[URL]..."),
    *build_options(RefreshRequest, "out", "older_than", "sites"),
    _DETACH_OPTION,
    *build_managed_options(),
    uses_browser=True,
)
def refresh_pages(context: CommandContext, detach: bool, **options: Any) -> None:
    """Read captured pages again, and name those that changed, moved or are gone.

    With no URL it reads all pages, and captures the new pages of remembered crawls and feeds.

    \b
    lsearch refresh --older-than 7d --managed
    """
    client = context.client
    _report_run(context, client.refresh(**options, detach=True), detach, client.add_changes)


@COMMANDS.register_command("status", _OPTIONAL_RUN_ARGUMENT)
def show_status(context: CommandContext, run_id: str | None = None) -> object:
    """Show a run, or the browser, the worker and recent runs."""
    return context.client.status(run_id)


@COMMANDS.register_command(
    "resume",
    _OPTIONAL_RUN_ARGUMENT,
    Option(
        ["--open", "open_pages"],
        is_flag=True,
        help="First open the pages that need a person in the run's browser, and wait for them. "
        "--timeout MS limits that wait.",
    ),
    Option(["--recapture"], is_flag=True, help="Also capture again what the wiki directory has lost."),
    _DETACH_OPTION,
)
def resume_run(
    context: CommandContext, detach: bool, open_pages: bool, recapture: bool, run_id: str | None = None
) -> None:
    """Go on with a run's unfinished, blocked and retryable items.

    RUN defaults to the latest.
    """
    if open_pages and sys.stderr.isatty():
        print("Pass the check or sign in, in each tab that opens. Close a tab to skip it.", file=sys.stderr)
    try:
        reply = context.client.resume(
            run_id,
            detach=True,
            open_pages=open_pages,
            open_timeout=context.explicit_timeout,
            recapture=recapture,
        )
    except KeyboardInterrupt:
        if not open_pages:
            raise
        command = " ".join(filter(None, ("lsearch resume", run_id, "--open")))
        print(f"The run is unchanged. Continue with `{command}`.", file=sys.stderr)
        sys.exit(130)
    _report_run(context, reply, detach)


@COMMANDS.register_command("cancel", Argument(["run_id"], metavar="RUN"))
def cancel_run(context: CommandContext, run_id: str) -> object:
    """Stop a run. What was captured stays."""
    return context.client.cancel(run_id)


def _report_run(
    context: CommandContext,
    reply: RunReply,
    detach: bool,
    complete_reply: Callable[[RunReply], object] | None = None,
) -> None:
    """Unless `detach` is set, wait for the run first, and set the exit status from its outcome."""
    run_id = reply["run"]["id"]
    if not detach:
        try:
            with show_progress_bar() if supports_styling(sys.stderr) else nullcontext() as update_bar:
                reply = context.client.wait(run_id, update_bar)
                if update_bar:
                    update_bar(reply["run"])
        except KeyboardInterrupt:
            hint = f"Follow it with `lsearch resume {run_id}`, or stop it with `lsearch cancel {run_id}`."
            print(f"The run goes on. {hint}", file=sys.stderr)
            sys.exit(130)
    context.print_json(complete_reply(reply) if complete_reply else reply)
    run = reply["run"]
    if (reason := run.get("paused")) and sys.stderr.isatty():
        print(f"\nPaused. {strip_control_characters(reason['message'])}", file=sys.stderr)
    for warning in run.get("warnings", ()) if sys.stderr.isatty() else ():
        print(f"\n{strip_control_characters(warning)}", file=sys.stderr)
    if not detach and (run["state"] != "done" or run["counts"]["blocked"] or run["counts"]["failed"]):
        raise click.exceptions.Exit(_INCOMPLETE_EXIT_STATUS)
