"""Which arguments without a command are a search."""

import shlex

import click
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from lsearch.pipeline.cli.root import root_command

COMMAND_NAMES = root_command.list_commands(click.Context(root_command))


def get_usage_error(arguments):
    """Return the message for `arguments`, or None if they are accepted. No command runs."""
    try:
        root_command.make_context("lsearch", arguments)
    except click.UsageError as error:
        return error.message
    return None


@pytest.mark.parametrize(
    ("command_line", "suggestion"),
    [
        *(
            (line, "fill")
            for line in ("fil @e2 SECRET", "Fill name SECRET", "file '#pw' SECRET", "fll name SECRET")
        ),
        *((line, "fill") for line in ("'fill @e2 SECRET'", "@e2 SECRET", "SECRET @e2 x", "enter .pw SECRET")),
        *((line, "fill") for line in ("--limit 3 fill name SECRET", "-- fil e2 SECRET", "full input SECRET")),
        ("put 'input[name=pw]' SECRET", "fill"),
        ("tpye name SECRET", "type"),
        ("clik '#SECRET'", "click"),
        ("clik SECRET", "click"),
        ("raed https://a.test/SECRET", "read"),
        ("real a.test/SECRET", "read"),
        ("https://a.test/?token=SECRET", "read"),
        ("red res_0a1b2c3d4e", "read"),
        ("staus", "status"),
        ("--cdp 9222 stat", "status"),
        ("serch SECRET words", "search"),
        ("captures SECRET.txt", "capture"),
        ("cookie set SECRET", "cookies"),
        ("tab list", "tabs"),
        ("server --port 80", "serve"),
        ("help fill", "--help"),
        ("hlep", "--help"),
        ("version", "--version"),
    ],
)
def test_mistyped_command_gets_suggestion_without_operands(command_line, suggestion):
    message = get_usage_error(shlex.split(command_line))
    assert f"Did you mean `lsearch {suggestion}`?" in message
    assert "SECRET" not in message


@pytest.mark.parametrize(
    "command_line",
    [
        "remvoe cap_0a1b2c3d",
        "runs",
        "setup claude-code",
        "lsit",
    ],
)
def test_command_like_words_are_not_a_search(command_line):
    assert "Did you mean" in get_usage_error(shlex.split(command_line))


@pytest.mark.parametrize(
    "command_line",
    [
        *(
            "rust async runtime",
            "real estate prices",
            "real madrid",
            "tides",
            "file system design",
            "mac mini review",
        ),
        *(
            "full stack developer",
            "types of clouds",
            "cookie recipes",
            "help desk software",
            "go 1.22 generics",
        ),
        *(
            "'open source licences'",
            "'read later apps'",
            "Type 2 diabetes",
            "--limit 3 server side rendering",
        ),
        *(
            "learn .net core",
            "c# records",
            "gcp pricing --site a.test",
            "lead site:a.test paint",
            "node.js",
            "満潮 時刻",
        ),
        *(
            "go net/http timeout",
            "clean code --json",
            "black friday",
            "get started with node.js",
            "search staus",
        ),
    ],
)
def test_query_is_a_search(command_line):
    assert get_usage_error(shlex.split(command_line)) is None


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    st.sampled_from(COMMAND_NAMES),
    st.integers(0, 9),
    st.integers(0, 1),
    st.text("abcdefghijklmnopqrstuvwxyz", max_size=1),
    st.sampled_from([[], ["@e1", "SECRET"], ["#id", "SECRET"], ["https://a.test/SECRET"], ["./SECRET.txt"]]),
)
def test_any_single_edit_of_a_command_is_rejected(name, index, deleted_count, inserted, operands):
    word = name[:index] + inserted + name[index + deleted_count :]
    assume(word not in COMMAND_NAMES)
    message = get_usage_error([word, *operands])
    assert "Did you mean" in message
    assert "SECRET" not in message
