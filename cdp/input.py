"""Mouse and keyboard input, dispatched as trusted events that are identical to user input."""

import asyncio
import re

from .connection import Json, Session
from .errors import ChromeError

_ALT, _CONTROL, _META, _SHIFT = 1, 2, 4, 8
_MODIFIERS = {
    "alt": _ALT,
    "control": _CONTROL,
    "ctrl": _CONTROL,
    "meta": _META,
    "cmd": _META,
    "shift": _SHIFT,
}
_KEY_CODES = {
    **{
        "Backspace": 8,
        "Tab": 9,
        "Enter": 13,
        "Shift": 16,
        "Control": 17,
        "Alt": 18,
        "Escape": 27,
        "Space": 32,
    },
    **{"PageUp": 33, "PageDown": 34, "End": 35, "Home": 36, "Insert": 45, "Delete": 46, "Meta": 91},
    **{"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40},
    **{f"F{number}": 111 + number for number in range(1, 13)},
}
_KEY_NAMES = {"esc": "Escape", "return": "Enter", " ": "Space"} | {
    name.lower().removeprefix(prefix): name for name in _KEY_CODES for prefix in ("", "arrow")
}
_KEY_COMBINATION_PATTERN = re.compile(r"((?:\w+\+)*)(.+)", re.DOTALL)
# On macOS the menu bar handles these shortcuts, so a key event alone has no effect.
_EDITING_COMMANDS = {"a": "selectAll", "z": "undo"}


async def move_pointer(session: Session, x: float, y: float, *, click: bool) -> None:
    events: list[Json] = [{"type": "mouseMoved"}]
    if click:
        button_params: Json = {"button": "left", "clickCount": 1}
        events += [
            {"type": "mousePressed", "buttons": 1, **button_params},
            {"type": "mouseReleased", **button_params},
        ]
    # Send the events concurrently: a single `mouseMoved` waits for the next frame.
    await asyncio.gather(
        *(session.send_command("Input.dispatchMouseEvent", x=x, y=y, **event) for event in events)
    )


async def press_key(session: Session, key_combination: str) -> None:
    key_down = build_key_event(key_combination)
    key_up = {name: value for name, value in key_down.items() if name not in ("text", "commands")}
    await asyncio.gather(
        session.send_command("Input.dispatchKeyEvent", type="keyDown", **key_down),
        session.send_command("Input.dispatchKeyEvent", type="keyUp", **key_up),
    )


async def type_text(session: Session, text: str) -> None:
    for character in text:
        if character.isprintable() and character.isascii():
            await press_key(session, character)
        else:  # No key produces this character, or its key would move the focus out of the field.
            await session.send_command("Input.insertText", text=character)


async def replace_selection(session: Session, text: str) -> None:
    await (session.send_command("Input.insertText", text=text) if text else press_key(session, "Delete"))


def build_key_event(key_combination: str) -> Json:
    """Return the CDP fields for a key combination such as `Enter`, `x` or `Control+Shift+ArrowLeft`."""
    match = _KEY_COMBINATION_PATTERN.fullmatch(key_combination)
    modifier_names, key = (match[1].lower().split("+")[:-1], match[2]) if match else ([], "")
    name = _KEY_NAMES.get(key.lower())
    if not (name or len(key) == 1) or not _MODIFIERS.keys() >= set(modifier_names):
        raise ChromeError(
            "invalid_argument",
            "Invalid key. Specify one character, or a key name such as Enter or Control+a.",
        )
    modifiers = sum({_MODIFIERS[modifier] for modifier in modifier_names})
    event: Json = {"modifiers": modifiers, "key": key, "text": key}
    if name:
        text = {"Enter": "\r", "Space": " "}.get(name, "")
        event |= {"key": " " if name == "Space" else name, "text": text}
        event |= {"code": name, "windowsVirtualKeyCode": _KEY_CODES[name]}
    elif key.isascii() and key.isalnum():
        key = key.upper() if modifiers & _SHIFT else key
        event |= {"key": key, "text": key, "windowsVirtualKeyCode": ord(key.upper())}
        event["code"] = f"{'Digit' if key.isdigit() else 'Key'}{key.upper()}"
    if modifiers & ~_SHIFT:
        event["text"] = ""
    if modifiers in (_CONTROL, _META) and key.lower() in _EDITING_COMMANDS:
        event["commands"] = [_EDITING_COMMANDS[key.lower()]]
    return event
