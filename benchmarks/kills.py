"""Run one large capture while the command, the worker, an extractor and Chrome are killed at random.

python benchmarks/kills.py [--pages 2000] [--kills 60] [--seed 1]
"""

import json

import bench


def main():
    parser = bench.create_argument_parser(__doc__)
    for name, default in (("pages", 2000), ("kills", 60), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    with bench.FakeWeb() as web, bench.create_lsearch(web) as lsearch:
        report = bench.run_with_faults(lsearch, web, **vars(parser.parse_args()))
    print(json.dumps(report))
    failures = [report[name] for name in ("lost", "doubled", "misplaced", "left_behind")]
    raise SystemExit(any(failures) or not report["verified"])


if __name__ == "__main__":
    main()
