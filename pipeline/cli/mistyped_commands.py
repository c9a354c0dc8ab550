"""Distinguishes a query from a mistyped command, whose arguments must not be sent to a search engine."""

import re
from typing import NoReturn

import click

# Words that users type as commands, and what to suggest for each. A command of the same name takes precedence.
_SUGGESTIONS_BY_WORD = {
    word: suggestion
    for suggestion, words in {
        "--help": "help usage commands",
        "--version": "version update-check",
        "read": "fetch get",
        "open": "goto go navigate visit",
        "fill": "enter input set paste write",
        "cancel": "stop",
        "status": "runs",
        "capture": "crawl",
        "list": "ls",
        "policy remove": "remove rm delete",
        "policy block": "block",
        "policy allow": "allow unblock",
        "connect": "setup login signin install",
        "disconnect": "logout signout",
        "doctor": "config settings",
    }.items()
    for word in words.split()
}
_OTHER_COMMAND_NAMES = ("help", "version", "setup")  # Their typos count too.
_SETUP_CLIENTS = ("claude-code", "cursor", "codex")
# These take any text. A word near another short command (`real`, `mac`) needs an operand to count as a typo.
_SHORT_COMMANDS_WITH_TEXT = ("find", "fill", "type", "eval")
# Dictionary words and names that resemble a command, other than its inflections.
_DICTIONARY_WORDS = (
    "amp aversion bequest bill bind bookies cancer chancel chick clack clean clink clock cluck cook cookie "
    "cooties cover cress crick dill disc disco discontent dover dress elect evan evil exhort expert expo "
    "extort extra fall fell fend fiend file filly film fin fine fink finn fins flick fond frill full fund "
    "gill hill hind homer hoover hovel html hype ill jill kill kind lick lover lunch mill mind mover nerve "
    "oval over pill police polity preps presume prof rapture remote reword rind rookies rover screen sear "
    "serge servo sill slick snap starch stat states stats statue statues stroll swerve tape till tress typo "
    "tyre urns veal verity verve will wind work "
)
_INFLECTION_SUFFIXES = ("s", "d", "r", "ed", "er")

_ELEMENT_REFERENCE = re.compile(r"(?<!\S)@e\d+(?!\S)")
_URL_OR_ID = re.compile(r"[a-z][a-z0-9+.-]*://\S|(?:res|cap|run)_[0-9a-f_]{4,}$", re.I)
_SELECTOR = re.compile(r"[\w-]*(?:#[A-Za-z_]|\[[\w-]+[*^$~|]?=)")
# A path, a selector, a reference without its @, or an address with a path, a port or a password.
_OPERAND = re.compile(
    r"[./~\[@]|-$|e\d+$|\w+=|www\.|localhost\b|[\w-]+\.[\w.-]+[/:?]|\S+:\S+@"
    r"|(?:input|textarea|select|button|form|password)(?![\w-])"
)
_FILE_OR_HOST = re.compile(r"\S+\.[A-Za-z]\w*")


def reject_mistyped_command(ctx: click.Context, group: click.Group, args: list[str]) -> None:
    """Raise a usage error if `args`, which name no command, could be a mistyped command.

    The error never repeats an operand, which may be a password.
    """
    arguments, has_unknown_option = _parse_search_arguments(group.get_command(ctx, "search"), args)
    if not (words := " ".join(arguments).split()):
        return
    is_phrase = words[0] != arguments[0].strip()  # The user quoted several words.
    word, operands = words[0].lower(), words[1:]
    commands = group.list_commands(ctx)
    suggestions = _SUGGESTIONS_BY_WORD | {name: name for name in commands}
    names = [word] if word in suggestions else [name for name in commands if _is_similar(word, name)]
    names = names or [name for name in _OTHER_COMMAND_NAMES if _is_similar(word, name)]
    has_reference = any(map(_ELEMENT_REFERENCE.search, arguments))
    has_url = any(map(_URL_OR_ID.match, arguments))

    for name in names:
        command = group.get_command(ctx, name) if operands and not is_phrase else None
        subcommands = command.commands if isinstance(command, click.Group) else ()
        subcommands = {"help": commands, "setup": _SETUP_CLIENTS}.get(name, subcommands)
        if (
            not operands
            or has_reference
            or has_url
            or has_unknown_option
            or _URL_OR_ID.match(operands[0])
            or _SELECTOR.match(operands[0])
            or (
                not is_phrase
                and (operands[0] in subcommands or _is_operand(operands) or _is_typo(word, name))
            )
        ):
            _raise_usage_error(ctx, f"No such command {words[0]!r}.", suggestions[name], word)
    if has_reference or (len(arguments) == 3 and _SELECTOR.match(arguments[1])):
        _raise_usage_error(
            ctx,
            "The arguments have an element but no command.",
            "fill" if operands[1:] or (operands and word.startswith("@")) else "click",
        )
    if has_url:
        _raise_usage_error(ctx, "The arguments have a URL or an id but no command.", "read")


def _raise_usage_error(ctx: click.Context, cause: str, suggestion: str, word: str = "") -> NoReturn:
    if word == suggestion:
        cause = "A command is in lower case, and precedes its options and operands as a separate argument."
    raise click.UsageError(
        f"{cause} Did you mean `lsearch {suggestion}`?\nNothing was sent. To search for these words, "
        "use `lsearch search WORDS`.",
        ctx,
    )


def _parse_search_arguments(search: click.Command | None, args: list[str]) -> tuple[list[str], bool]:
    """Return the positional arguments, and whether there is an option that `search` does not have."""
    options = [option for option in (search.params if search else ()) if isinstance(option, click.Option)]
    takes_value = {name: not option.is_flag for option in options for name in option.opts}
    arguments: list[str] = []
    has_unknown_option, remaining = False, iter(args)
    for argument in remaining:
        if argument == "--":
            arguments.extend(remaining)
        elif not argument.startswith("-") or argument == "-":
            arguments.append(argument)
        elif takes_value.get(argument):
            next(remaining, None)
        else:
            has_unknown_option |= argument.partition("=")[0] not in takes_value
    return [argument for argument in arguments if argument.strip()], has_unknown_option


def _is_operand(operands: list[str]) -> bool:
    return bool(_OPERAND.match(operands[0]) or (len(operands) == 1 and _FILE_OR_HOST.fullmatch(operands[0])))


def _is_typo(word: str, name: str) -> bool:
    """Return whether `word`, which resembles the command `name`, is unlikely to begin a query."""
    if word == name:
        return name in ("fill", "login", "signin")
    if word in _DICTIONARY_WORDS.split() or word.removeprefix(name) in _INFLECTION_SUFFIXES:
        return False
    return len(name) > 4 or name in _SHORT_COMMANDS_WITH_TEXT or sorted(word) == sorted(name)


def _is_similar(word: str, name: str) -> bool:
    return (len(word) > 3 and name.startswith(word)) or _is_within_edits(
        word, name, 2 if len(name) > 8 else 1
    )


def _is_within_edits(first: str, second: str, max_edits: int) -> bool:
    """An edit inserts, deletes or replaces a character, or transposes two adjacent ones."""
    if abs(len(first) - len(second)) > max_edits:
        return False
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    if first == second or not max_edits:
        return first == second
    remainders = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        remainders.append((first[2:], second[2:]))
    return any(_is_within_edits(*pair, max_edits - 1) for pair in remainders)
