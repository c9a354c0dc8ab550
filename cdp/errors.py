"""Exceptions for errors reported by Chrome and for connection failures."""


class ChromeError(Exception):
    """`code` is one of lsearch's stable error codes."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class BrowserDisconnectedError(ChromeError):
    def __init__(self, message: str = "The connection to Chrome was lost.") -> None:
        super().__init__("browser_disconnected", message)


class BrowserUnresponsiveError(ChromeError):
    """The connection stays open, and works again when Chrome does."""

    def __init__(self, seconds: float) -> None:
        super().__init__(
            "browser_unresponsive", f"Chrome has not responded for {seconds:g} s: it is suspended or frozen."
        )


class ProtocolError(ChromeError):
    """Chrome returned an error for a command."""

    def __init__(self, message: str) -> None:
        super().__init__("protocol_error", message)


class TabClosedError(ChromeError):
    """The tab crashed or was closed."""

    def __init__(self) -> None:
        super().__init__("target_not_found", "The tab crashed or was closed. Try again.")


class NavigationError(ChromeError):
    """`reason` is Chrome's network error name, such as `net::ERR_NAME_NOT_RESOLVED`."""

    def __init__(self, reason: str) -> None:
        super().__init__("network_error", f"Chrome could not load the page ({reason}).")
        self.reason = reason
