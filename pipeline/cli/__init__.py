"""The `lsearch` command."""

import gc

lazy from .root import run_root_command

_GC_THRESHOLD = 50_000
"""Start-up allocates fewer objects than this, so no collection runs during the imports."""


def main() -> None:
    gc.set_threshold(_GC_THRESHOLD)
    run_root_command()
