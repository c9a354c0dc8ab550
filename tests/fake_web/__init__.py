"""A fake web server to which a real Chromium resolves every host name.

with FakeWeb() as web:
    web.engines.install_routes()
    web.add_page("https://example.test/tides", build_article("TIDES"))
    chrome_executable = web.write_chrome_wrapper(directory)
"""

from .messages import HANG, RESET, Request, Response, build_redirect
from .pages import build_article
from .web import FakeWeb

__all__ = ["HANG", "RESET", "FakeWeb", "Request", "Response", "build_article", "build_redirect"]
