"""Each command and option that the manual shows is one that the program has."""

import re

import pytest
import typer

from predimem_cli.main import app
from support import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
# At the start of a line of a script, or between backticks.
SHOWN = re.compile(r"^(?:\w+=\S+ )*predimem ([^#|&\n]+)|`predimem ([^`]+)`", re.MULTILINE)


def unknown(line):
    command, words = typer.main.get_command(app), line.split()
    while hasattr(command, "list_commands") and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        if (command := command.get_command(None, name := words.pop(0))) is None:
            return [name]
    known = {"--help", *(name for option in command.params for name in (*option.opts, *option.secondary_opts))}
    return [word for word in words if word.startswith("--") and word.partition("=")[0] not in known]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_shows_only_what_exists(page):
    lines = ["".join(groups) for groups in SHOWN.findall(page.read_text().replace("\\\n", " "))]
    assert {line: missing for line in lines if (missing := unknown(line))} == {}


def test_a_wrong_command_or_option_is_found():
    assert [unknown(line) for line in ("bench memory --json", "bench memry", "eval --sed 3")] == [
        [],
        ["memry"],
        ["--sed"],
    ]
