"""`./run --demo`: run a capture against the fake web in a real Chromium, without network access."""

import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from fake_web import FakeWeb
from harness import LSEARCH_EXECUTABLE, LsearchRunner

QUERIES = "tide gauge calibration\nharbour pilot signals\nlighthouse lens history\n"


def echo_and_run(lsearch, *arguments):
    print(f"\n$ lsearch {' '.join(arguments)}", flush=True)
    if exit_status := subprocess.call([LSEARCH_EXECUTABLE, *arguments], cwd=lsearch.cwd, env=lsearch.env):
        sys.exit(exit_status)


def main():
    directory = Path(tempfile.mkdtemp(prefix="lsearch-demo-"))
    with (
        FakeWeb() as web,
        tempfile.TemporaryDirectory() as temporary_directory,
        closing(LsearchRunner(temporary_directory, web.write_chrome_wrapper(temporary_directory))) as lsearch,
    ):
        web.engines.install_routes()
        lsearch.cwd, lsearch.wiki_directory = directory, directory / "raw/lsearch"
        (directory / "queries.txt").write_text(QUERIES)
        print(
            f"Every engine and page here is a fake on this machine.\n\n$ cat queries.txt\n{QUERIES}",
            end="",
        )
        echo_and_run(lsearch, "capture", "queries.txt", "--managed")
        source_paths = sorted(lsearch.wiki_directory.glob("*.md"))
        print("\n$ ls raw/lsearch/*.md", *(path.name for path in source_paths), sep="\n")
        print(f"\n$ cat raw/lsearch/{source_paths[0].name}\n{source_paths[0].read_text()}")
    print(f"The wiki is in {directory}. Delete it when you are done.")


if __name__ == "__main__":
    main()
