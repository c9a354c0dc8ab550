"""The lifecycle of the worker process: acquire the lease, serve requests, and shut down."""

import asyncio
import fcntl
import logging
import os
import signal
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from typing import IO

from ..pipeline.client.transport import connect_socket
from ..pipeline.config import defaults
from ..pipeline.config.os_compat import open_owner_only
from ..pipeline.config.state_directory import STATE_VARIABLE, StateDirectory
from ..pipeline.error_mapping import convert_exception
from ..pipeline.errors import ErrorCode, LsearchError
from ..pipeline.log import configure_worker_logging

# A failure to import these is then reported like any other error.
lazy from ..pipeline.store.database import Database
lazy from .server import Server
lazy from .worker import Worker

logger = logging.getLogger(__name__)


def run_worker(state: StateDirectory, on_listening: Callable[[], object]) -> None:
    state.create_root()
    os.environ[STATE_VARIABLE] = state.root  # This process and its children log internal errors there.
    os.chdir("/")  # Do not keep the user's working directory in use.
    try:
        with open(state.get_path("worker.lock"), "a", opener=open_owner_only) as lease:
            _acquire_lease(state, lease)
            warnings.simplefilter("ignore")
            configure_worker_logging(state)
            with closing(Database.open_for_writing(state)) as database:
                asyncio.run(_serve_until_stopped(state, database, on_listening))
    except Exception as error:
        raise convert_exception(error) from None


def _acquire_lease(state: StateDirectory, lease: IO[str]) -> None:
    """The lease is a file lock, so it ends with its process. A holder that does not listen is shutting down."""
    deadline = time.monotonic() + defaults.WORKER_LEASE_TIMEOUT_SECONDS
    while True:
        try:
            return fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if connection := connect_socket(state):
                connection.close()
            if connection or time.monotonic() > deadline:
                raise LsearchError(
                    ErrorCode.WORKER_FAILED, "A worker is running. Stop it with `lsearch worker stop`."
                ) from None
            time.sleep(0.02)


async def _serve_until_stopped(
    state: StateDirectory, database: Database, on_listening: Callable[[], object]
) -> None:
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(
        lambda _, context: "exception" in context and convert_exception(context["exception"])
    )
    worker = Worker(state, database)
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(signal_number, worker.stop_requested.set)
    server = Server(worker, state.socket_path)

    def stop_after_corruption(error: LsearchError) -> None:
        """Clients then send their requests to a new worker, which replaces the database."""
        if not worker.stop_requested.is_set():
            worker.handle_fatal_error(error)
            server.stop_listening()

    database.set_corruption_handler(lambda error: loop.call_soon_threadsafe(stop_after_corruption, error))
    logger.info("Started as %d", os.getpid())
    try:
        await worker.recover_state()
        on_listening()
        await server.serve_requests()
    finally:
        server.stop_listening()
        try:
            await worker.pause_runs()
            await server.finish_requests(wait_for_completion=worker.fatal_error is None)
        finally:
            await worker.close()
        logger.info("Stopped")
