"""Read sites built with real front-end stacks, with default settings and with `--render always`.

    python benchmarks/frontends.py

Needs npm. React with Vite, Docsify and Swagger UI are installed into a temporary directory, built, and served on the
fake web. Exits with 1 if a page lacks expected text, has a warning, or differs between the two modes.
"""

import json
import mimetypes
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench import create_argument_parser, create_lsearch, launch_chrome, start_fake_web

PACKAGES = ["react@19", "react-dom@19", "vite@6", "docsify@5", "swagger-ui-dist@5"]
PARAGRAPHS = [
    "The harbour gauge records the height of the water every six minutes, and each reading is checked against a "
    "staff that is bolted to the wall beside it.",
    "Spring tides follow the new and the full moon by about two days, when the range between low and high water "
    "grows to nearly five metres.",
    "A strong wind from the south can add half a metre to any prediction, so the pilots compare the tables with "
    "the live readings before they cross the bar.",
]
CODE = "def level(reading):\n    return reading - DATUM"

REACT_FILES = {
    "index.html": "<!doctype html><title>Tides</title><div id=root></div><script type=module src=/main.jsx></script>",
    "style.css": ".draft { display: none } .skeleton { height: 1em; background: #eee }",
    "public/guide.json": json.dumps({"paragraphs": PARAGRAPHS, "code": CODE}),
    "main.jsx": """
        import React, { Suspense, lazy } from "react";
        import { createRoot } from "react-dom/client";
        import "./style.css";
        const Guide = lazy(() => import("./Guide.jsx"));
        createRoot(document.getElementById("root")).render(<>
          <nav><a href="#/">Home</a> <a href="#/guide">Guide</a></nav>
          <main><Suspense fallback={<p>Loading…</p>}><Guide /></Suspense></main>
        </>);""",
    "Guide.jsx": """
        import React, { useEffect, useState } from "react";
        export default function Guide() {
          const [guide, setGuide] = useState();
          useEffect(() => { fetch("/guide.json").then((reply) => reply.json()).then(setGuide) }, []);
          if (!guide) return <div className="skeleton" />;
          return <article>
            <h1>Reading the gauge</h1>
            {guide.paragraphs.map((text) => <p key={text}>{text}</p>)}
            <p className="draft">UNWANTED: a draft that the stylesheet hides.</p>
            <pre><code className="language-python">{guide.code}</code></pre>
            <p>You are at {location.hash}.</p>
          </article>;
        }""",
}
DOCSIFY_FILES = {
    "index.html": "<!doctype html><meta charset=utf-8><link rel=stylesheet href=themes/core.css><div id=app></div>"
    "<script>$docsify = { name: 'Tides', loadSidebar: true }</script><script src=docsify.min.js></script>",
    "_sidebar.md": "- [Home](/)\n- [Guide](guide.md)\n- [UNWANTED menu entry](other.md)",
    "README.md": f"# Tides\n\n{PARAGRAPHS[0]}\n\nGo on to [the guide](guide.md).",
    "guide.md": "# Reading the gauge\n\n{}\n\n## Levels\n\n```python\n{}\n```\n\n{}".format(
        "\n\n".join(PARAGRAPHS), CODE, "| Tide | Range |\n|---|---|\n| Neap | 2 m |\n| Spring | 5 m |"
    ),
}
OPERATIONS = {
    "/gauges": "List every gauge",
    "/gauges/{id}": "Describe one gauge",
    "/tides": "Predict the next tide",
}
SWAGGER_FILES = {
    "swagger-initializer.js": """onload = () => SwaggerUIBundle({
        url: "openapi.json", dom_id: "#swagger-ui", layout: "StandaloneLayout", validatorUrl: null,
        presets: [SwaggerUIBundle.presets.apis, SwaggerUIStandalonePreset] })""",
    "openapi.json": json.dumps(
        {
            "openapi": "3.0.3",
            "info": {"title": "Tide API", "version": "1.0", "description": "\n\n".join(PARAGRAPHS[:2])},
            "paths": {
                path: {
                    "get": {
                        "summary": summary,
                        "tags": ["Gauges"],
                        "responses": {"200": {"description": "OK"}},
                    }
                }
                for path, summary in OPERATIONS.items()
            },
        }
    ),
}


@dataclass(frozen=True)
class Case:
    name: str
    url: str
    expected: list[str]


FENCED_CODE = f"```python\n{CODE}\n```"
CASES = [
    Case("React, Vite", "https://react.test/#/guide", [*PARAGRAPHS, FENCED_CODE, "You are at #/guide."]),
    Case(
        "Docsify, home", "https://docsify.test/", [PARAGRAPHS[0], "[the guide](https://docsify.test/#/guide)"]
    ),
    Case(
        "Docsify, route",
        "https://docsify.test/#/guide",
        [*PARAGRAPHS, "## Levels", FENCED_CODE, "| Spring | 5 m |"],
    ),
    Case("Swagger UI", "https://swagger.test/", [*PARAGRAPHS[:2], *OPERATIONS, *OPERATIONS.values()]),
]


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")


def build_sites(directory):
    """Build the sites in `directory` and return the directory of each, keyed by host."""
    write_files(directory, REACT_FILES | {"package.json": "{}"})
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", *PACKAGES], cwd=directory, check=True)
    subprocess.run(["node_modules/.bin/vite", "build", "--logLevel", "error"], cwd=directory, check=True)
    sites = {"react.test": directory / "dist"}
    for host, package, files in (
        ("docsify.test", "docsify/dist", DOCSIFY_FILES),
        ("swagger.test", "swagger-ui-dist", SWAGGER_FILES),
    ):
        sites[host] = shutil.copytree(directory / "node_modules" / package, directory / host)
        write_files(sites[host], files)
    return sites


def serve_site(web, host, site_directory):
    for file in filter(Path.is_file, site_directory.rglob("*")):
        path = file.relative_to(site_directory).as_posix().removesuffix("index.html")
        content_type = mimetypes.guess_type(file)[0] or "text/plain"
        web.add_page(f"https://{host}/{path}", file.read_bytes(), content_type=content_type)


def find_failures(case, default_page, rendered_page):
    failures = [f"lacks {text[:40]!r}" for text in case.expected if text not in default_page["text"]]
    failures += [f"has {text!r}" for text in ("UNWANTED", "Loading") if text in default_page["text"]]
    return (
        failures
        + default_page["warnings"]
        + ["differs from --render always"] * (default_page["text"] != rendered_page["text"])
    )


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--show", action="store_true", help="print each page's text")
    show_text, failed = parser.parse_args().show, False
    with tempfile.TemporaryDirectory() as directory, start_fake_web() as web:
        for host, site_directory in build_sites(Path(directory)).items():
            serve_site(web, host, site_directory)
        with launch_chrome(web) as chrome, create_lsearch(web) as lsearch:
            lsearch.run_json("connect", chrome.port)
            for case in CASES:
                rendered_page = lsearch.read_page(case.url, "--render", "always")
                start_time = time.monotonic()
                default_page = lsearch.read_page(case.url)
                seconds, failures = (
                    time.monotonic() - start_time,
                    find_failures(case, default_page, rendered_page),
                )
                print(
                    f"{case.name:16}{len(default_page['text']):6} characters"
                    f"{seconds:6.1f} s  {'; '.join(failures) or 'ok'}"
                )
                if show_text:
                    print(f"\n{default_page['text']}\n")
                failed |= bool(failures)
    return failed


if __name__ == "__main__":
    sys.exit(main())
