"""`predimem notes`."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from predimem.core.errors import InputError, RefusedError, unknown
from predimem.core.files import write_atomically
from predimem.memory.named import SUFFIX, NamedMemory, Notes, memories_folder
from predimem_cli import options
from predimem_cli.tables import console, plain_table


def notes(
    name: Annotated[str, typer.Argument(help="As --memory-name. With none, the memories are listed.")] = "",
    changes: Annotated[
        list[str] | None, typer.Argument(help='"butter: top drawer" sets a note, and "butter:" removes it.')
    ] = None,
    *,
    pictures: Annotated[Path | None, typer.Option(help="A folder to write each note's picture to.")] = None,
    as_json: options.Json = False,
) -> None:
    """Read or edit the notes of a named memory. A robot that is running sees a change at its next call."""
    names = sorted(path.stem for path in memories_folder().glob(f"*{SUFFIX}"))
    if not name:
        none = "There is no named memory yet; run with --memory-name NAME."
        typer.echo(json.dumps({"memories": names}) if as_json else "\n".join(names) or none)
        return
    memory = NamedMemory(name)
    if changes:
        try:
            memory.edit(*changes)
        except RefusedError as error:
            raise InputError(str(error)) from None
    elif not memory.path.exists():
        raise unknown("memory", name, names) if names else InputError(f"there is no memory at {memory.path}")
    held = memory.read()
    files = _write_pictures(held, pictures) if pictures else {}
    if as_json:
        listed = [note.model_dump(mode="json") | {"picture": files.get(key)} for key, note in held.items()]
        typer.echo(json.dumps({"file": str(memory.path), "notes": listed}))
        return
    table = plain_table("note", "by", "written", *["picture"] * bool(pictures))
    for key, note in held.items():
        written = f"{note.written.astimezone():%Y-%m-%d %H:%M:%S}" if note.written else ""
        table.add_row(*map(Text, (note.text, note.by, written, *[files.get(key, "")] * bool(pictures))))
    console().print(table if held else "It has no notes.")


def _write_pictures(held: Notes, folder: Path) -> dict[str, str]:
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for number, (key, note) in enumerate(held.items(), 1):
        if note.picture:
            files[key] = str(path := folder / "{:02d}-{}.jpg".format(number, re.sub(r"\W+", "-", key)))
            write_atomically(path, note.jpeg)
    return files
