"""A child process for work that is CPU-heavy or may crash. It exits when its stdin closes, so with the worker."""

import gc
import os
import pickle
import signal
import sys
import warnings
from contextlib import suppress
from pkgutil import resolve_name

from ...pipeline.error_mapping import convert_exception

LENGTH_BYTES = 8
_NICENESS = 5


def encode_frame(value: object) -> bytes:
    data = pickle.dumps(value)
    return len(data).to_bytes(LENGTH_BYTES) + data


def main() -> None:
    warnings.simplefilter("ignore")
    os.nice(_NICENESS)  # Chrome and the worker have priority, for interactive requests.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, responses = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Output of libraries must not corrupt the responses.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The classifier's matrices are too small for a thread pool.
    with suppress(Exception):  # A failed preload is repeated, and reported, by the first call.
        resolve_name("lsearch.pipeline.extract.document")
    gc.freeze()  # Full collections need not scan the imported modules.
    while length := int.from_bytes(requests.read(LENGTH_BYTES)):
        function_name, arguments, timeout = pickle.loads(requests.read(length))
        signal.alarm(timeout)  # The default action kills the process, even inside a C library.
        try:
            result = resolve_name(function_name)(*arguments)
        except Exception as error:
            result = convert_exception(error)
        signal.alarm(0)
        responses.write(encode_frame(result))
        responses.flush()


if __name__ == "__main__":
    main()
