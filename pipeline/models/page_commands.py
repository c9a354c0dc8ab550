"""The page commands. Each is a dataclass whose docstring is its help and whose fields are its arguments."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..config import defaults
from ..errors import InvalidArgumentError
from .parameters import ParameterSpec, get_parameters
from .requests import RENDER_SPEC, RenderMode, TextSelection
lazy from .validation import check_argument_names, validate_argument

_MAX_MILLISECONDS = defaults.MAX_TIMEOUT_SECONDS * 1000
_COOKIE_URL_SPEC = ParameterSpec(help="An address of the cookie's site.")
_SHOW_CREDENTIALS_SPEC = ParameterSpec(help="Do not redact cookies and credentials.")
_SHOW_PASSWORDS_SPEC = ParameterSpec(help="Do not redact password fields.")
_ACCEPT_DIALOGS_SPEC = ParameterSpec(help="Answer OK to a confirmation, in place of Cancel.")


def _build_limit_spec(noun: str, maximum: int = 100_000) -> ParameterSpec:
    return ParameterSpec(help=f"At most this many {noun}.", minimum=1, maximum=maximum)


@dataclass(eq=False, repr=False)
class OpenCommand:
    """Open a page in the work tab."""

    url: str
    new_tab: bool = field(default=False, metadata=ParameterSpec(help="Use a new work tab."))


@dataclass(eq=False, repr=False)
class BackCommand:
    """Go back one page."""


@dataclass(eq=False, repr=False)
class ForwardCommand:
    """Go forward one page."""


@dataclass(eq=False, repr=False)
class ReloadCommand:
    """Load the page again."""


@dataclass(eq=False, repr=False)
class SnapshotCommand:
    """List the page's controls, each with a reference such as @e3."""

    all: bool = field(
        default=False, metadata=ParameterSpec(help="Also list landmarks and elements that hold text.")
    )
    limit: int = field(default=250, metadata=_build_limit_spec("elements"))


@dataclass(eq=False, repr=False)
class ExtractCommand:
    """Give one record for each element that matches a selector."""

    selector: str
    field: Sequence[str] = dataclasses.field(
        metadata=ParameterSpec(
            help="NAME=[SELECTOR=>]SOURCE, where SOURCE is text, html, href, src or @ATTRIBUTE. Repeatable."
        )
    )
    limit: int = dataclasses.field(default=100, metadata=_build_limit_spec("records"))
    show_values: bool = dataclasses.field(default=False, metadata=_SHOW_PASSWORDS_SPEC)


@dataclass(eq=False, repr=False)
class MapCommand:
    """List a site's pages and their links, breadth first."""

    url: str
    depth: int = field(
        default=1,
        metadata=ParameterSpec(
            help="Follow links this many steps from the first page.", minimum=0, maximum=10**6
        ),
    )
    limit: int = field(default=100, metadata=_build_limit_spec("pages", 10_000))
    render: RenderMode = field(default="auto", metadata=RENDER_SPEC)


@dataclass(eq=False, repr=False)
class EvalCommand:
    """Run JavaScript in the page and give its value."""

    expression: str


@dataclass(eq=False, repr=False)
class ClickCommand:
    """Click an element, named by a CSS selector or a reference."""

    element: str
    accept_dialogs: bool = field(default=False, metadata=_ACCEPT_DIALOGS_SPEC)


@dataclass(eq=False, repr=False)
class HoverCommand:
    """Move the pointer over an element."""

    element: str


@dataclass(eq=False, repr=False)
class _EditCommand:
    element: str
    value: str


class FillCommand(_EditCommand):
    """Replace the text of a field."""


class TypeCommand(_EditCommand):
    """Type at the end of a field, key by key."""


class SelectCommand(_EditCommand):
    """Choose an option by its value or label."""


@dataclass(eq=False, repr=False)
class PressCommand:
    """Press a key, such as Enter, Tab or Control+a."""

    key: str
    accept_dialogs: bool = field(default=False, metadata=_ACCEPT_DIALOGS_SPEC)


@dataclass(eq=False, repr=False)
class ScrollCommand:
    """Scroll the page or an element by some pixels (default: down 600)."""

    direction: Literal["down", "up", "left", "right"] = "down"
    amount: int = field(default=600, metadata=ParameterSpec(minimum=0, maximum=10**9))
    element: str | None = field(default=None, metadata=ParameterSpec(help="Scroll this element."))


@dataclass(eq=False, repr=False)
class WaitCommand:
    """Wait for an element, a text, an address or a time."""

    selector: str | None = field(default=None, metadata=ParameterSpec(help="Until an element matches this."))
    text: str | None = field(default=None, metadata=ParameterSpec(help="Until the page shows this."))
    url: str | None = field(default=None, metadata=ParameterSpec(help="Until the address contains this."))
    ms: int | None = field(
        default=None,
        metadata=ParameterSpec(help="For this many milliseconds.", minimum=0, maximum=_MAX_MILLISECONDS),
    )


@dataclass(eq=False, repr=False)
class ScreenshotCommand:
    """Save a picture of the page as PNG."""

    full_page: bool = field(default=False, metadata=ParameterSpec(help="The whole page."))


@dataclass(eq=False, repr=False)
class PdfCommand:
    """Save the page as PDF."""


@dataclass(eq=False, repr=False)
class MhtmlCommand:
    """Save the page and its resources as one MHTML file."""


@dataclass(eq=False, repr=False)
class HtmlCommand:
    """Print or save the page's HTML as it stands."""

    show_values: bool = field(default=False, metadata=_SHOW_PASSWORDS_SPEC)


@dataclass(eq=False, repr=False)
class HttpRequestCommand:
    """Send an HTTP request with the browser's cookies."""

    url: str
    method: str = field(default="GET", metadata=ParameterSpec(help="The HTTP method."))
    header: Sequence[str] = field(default=(), metadata=ParameterSpec(help="'Name: value'. Repeatable."))
    body: str | None = field(default=None, metadata=ParameterSpec(help="The request's body."))
    show_values: bool = field(default=False, metadata=_SHOW_CREDENTIALS_SPEC)


@dataclass(eq=False, repr=False)
class RecordCommand:
    """Open a page and save its network traffic as HAR."""

    url: str
    mhtml: bool = field(default=False, metadata=ParameterSpec(help="Also save the page as MHTML."))
    duration: int = field(
        default=2000,
        metadata=ParameterSpec(
            help="Milliseconds to go on after it loads.", minimum=0, maximum=_MAX_MILLISECONDS
        ),
    )
    show_values: bool = field(default=False, metadata=_SHOW_CREDENTIALS_SPEC)


@dataclass(eq=False, repr=False)
class ListCookiesCommand:
    """List cookies, with their values redacted."""

    url: str | None = field(
        default=None, metadata=ParameterSpec(help="Only those that are sent to this address.")
    )
    show_values: bool = field(default=False, metadata=_SHOW_CREDENTIALS_SPEC)


@dataclass(eq=False, repr=False)
class SetCookieCommand:
    """Set a cookie."""

    name: str
    value: str
    url: str = field(metadata=_COOKIE_URL_SPEC)


@dataclass(eq=False, repr=False)
class DeleteCookieCommand:
    """Delete a cookie."""

    name: str
    url: str = field(metadata=_COOKIE_URL_SPEC)


@dataclass(eq=False, repr=False)
class ListTabsCommand:
    """List the tabs that page commands may use."""


@dataclass(eq=False, repr=False)
class NewTabCommand:
    """Open a background tab and make it the work tab."""

    url: str | None = None


@dataclass(eq=False, repr=False)
class CloseTabCommand:
    """Close a tab (default: the work tab)."""

    id: str | None = None


@dataclass(eq=False, repr=False)
class TabIdCommand:
    id: str


class UseTabCommand(TabIdCommand):
    """Make a tab the work tab."""


class GrantTabCommand(TabIdCommand):
    """Let page commands use one of your tabs in own-tab mode."""


class RevokeTabCommand(TabIdCommand):
    """Take a grant back."""


class ReadTabCommand(TextSelection):
    """Read the page as Markdown. On the command line, this is `lsearch read` with no URL."""


NavigationCommand = OpenCommand | RecordCommand | BackCommand | ForwardCommand
"""These leave the current page, so they may start on a page that the site rules deny."""
ActionCommand = (
    ReloadCommand
    | EvalCommand
    | ClickCommand
    | HoverCommand
    | FillCommand
    | TypeCommand
    | SelectCommand
    | PressCommand
    | ScrollCommand
)
"""These may have taken effect when they time out."""
InspectionCommand = (
    SnapshotCommand
    | ExtractCommand
    | WaitCommand
    | ScreenshotCommand
    | PdfCommand
    | MhtmlCommand
    | HtmlCommand
)
SessionCommand = HttpRequestCommand | ListCookiesCommand | SetCookieCommand | DeleteCookieCommand
"""These use the browser's cookies from a blank tab."""
TabManagementCommand = ListTabsCommand | UseTabCommand | CloseTabCommand | GrantTabCommand | RevokeTabCommand

type WorkTabCommand = NavigationCommand | ActionCommand | InspectionCommand
type PageCommand = (
    WorkTabCommand | SessionCommand | TabManagementCommand | NewTabCommand | MapCommand | ReadTabCommand
)

PAGE_COMMANDS: dict[str, type[PageCommand]] = {
    "open": OpenCommand,
    "back": BackCommand,
    "forward": ForwardCommand,
    "reload": ReloadCommand,
    "snapshot": SnapshotCommand,
    "extract": ExtractCommand,
    "map": MapCommand,
    "eval": EvalCommand,
    "click": ClickCommand,
    "hover": HoverCommand,
    "fill": FillCommand,
    "type": TypeCommand,
    "select": SelectCommand,
    "press": PressCommand,
    "scroll": ScrollCommand,
    "wait": WaitCommand,
    "screenshot": ScreenshotCommand,
    "pdf": PdfCommand,
    "mhtml": MhtmlCommand,
    "html": HtmlCommand,
    "request": HttpRequestCommand,
    "record": RecordCommand,
    "cookies list": ListCookiesCommand,
    "cookies set": SetCookieCommand,
    "cookies delete": DeleteCookieCommand,
    "tabs list": ListTabsCommand,
    "tabs new": NewTabCommand,
    "tabs use": UseTabCommand,
    "tabs close": CloseTabCommand,
    "tabs grant": GrantTabCommand,
    "tabs revoke": RevokeTabCommand,
    "read": ReadTabCommand,
}


def parse_page_command(name: str, arguments: Mapping[str, Any]) -> PageCommand:
    if name not in PAGE_COMMANDS:
        raise InvalidArgumentError(
            f"There is no page command {name[:40]!r}. Use one of: {', '.join(PAGE_COMMANDS)}."
        )
    parameters = get_parameters(PAGE_COMMANDS[name])
    present = {
        key: value
        for key, value in arguments.items()
        if key in parameters and value is not None and (value or not parameters[key].is_list)
    }
    check_argument_names(name, parameters, arguments, present)
    for key, value in present.items():
        if len(str(value)) > defaults.MAX_ARGUMENT_CHARS:
            raise InvalidArgumentError(
                f"{key} exceeds {defaults.MAX_ARGUMENT_CHARS:,} characters. Shorten it."
            )
    return PAGE_COMMANDS[name](
        **{key: validate_argument(parameters[key], value, key) for key, value in present.items()}
    )
