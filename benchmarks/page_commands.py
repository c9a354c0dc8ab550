"""Measure the whole-process time of page commands on a React form, relative to a cached search.

    python benchmarks/page_commands.py

Figures are medians of 40 rounds, with the commands interleaved.
"""

from functools import partial

import bench
from fake_web import member_site

COMMANDS = [
    ("search", "tide gauge"),
    ("eval", "document.title"),
    ("snapshot",),
    ("extract", "label", "--field", "name=text"),
    ("fill", "#user", member_site.USER),
    ("press", "End"),
    ("click", "#agreed"),
    ("tabs", "list"),
]


def main():
    bench.create_argument_parser(__doc__).parse_args()
    with bench.start_fake_web() as web, bench.create_connected_lsearch(web) as lsearch:
        member_site.install_routes(web)
        lsearch.run_json("search", "tide gauge")
        lsearch.run_json("open", f"{member_site.SITE}/login")
        times = bench.measure_median_seconds(
            40, *(partial(lsearch.run_json, *command) for command in COMMANDS)
        )
    bench.print_row("Command", "Time", "Beyond a cached search", heading=True)
    for command, seconds in zip(COMMANDS, times, strict=True):
        bench.print_row(
            f"`{command[0]}`", f"{seconds * 1000:.0f} ms", f"{(seconds - times[0]) * 1000:+.0f} ms"
        )


if __name__ == "__main__":
    main()
