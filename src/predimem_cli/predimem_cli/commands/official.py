"""`predimem official`."""

import contextlib
import os
import signal
import socket
from pathlib import Path
from typing import Annotated

import typer
import yaml

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.core.files import writing
from predimem.planner.hub import planner_in
from predimem_cli.options import OfficialRoot
from predimem_official.checkout import Checkout

HEADER = "# Written by `predimem official wording`. The text is RoboMemArena's, and has no licence.\n"

app = typer.Typer(help="Work with the authors' evaluator and weights.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def adapter() -> None:
    """Print the file to give RoboMemArena's evaluator as --adapter-spec."""
    import predimem_official

    typer.echo(Path(predimem_official.__file__).with_name("adapter.py"))


@app.command()
def wording(
    *,
    out: Annotated[Path, typer.Option(help="A YAML file, for --recipe or, with --model, for --planner.")],
    model: Annotated[Path | None, typer.Option(help="The folder of a planner that was trained on it.")] = None,
    processor: Annotated[str, typer.Option(help="A folder or a hub name, if that folder has no tokenizer.")] = "",
    official_root: OfficialRoot = None,
) -> None:
    """Take the authors' prompt, cameras and memory settings from their checkout."""
    from predimem.core.config import read_text
    from predimem.planner.checkpoint import open_checkpoint
    from predimem_official.wording import SETTINGS, read_wording

    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{out} is not a YAML file's name; end --out with .yaml")
    if out.exists() and not read_text(out, "the file").startswith(HEADER.rstrip()):
        raise InputError(f"{out} exists, and this command did not write it; choose another --out")
    if processor and not model:
        raise InputError("--processor goes with --model; give that too, or leave it out")
    content = {"version": 1, **_named(model, processor), **SETTINGS}
    content["prompt"] = read_wording(Checkout.find(official_root).root).model_dump()
    text = HEADER + yaml.safe_dump(content, sort_keys=False, width=120)
    # A file that names a broken model must not take a good one's place.
    draft = out.with_name(f".{os.getpid()}.{out.name}")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with writing(out):
            draft.write_text(text, encoding="utf-8")
        if model:
            open_checkpoint(draft)
        draft.replace(out)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}; choose another --out") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    typer.echo(f"use it with --planner {out} --memory votes" if model else f"use it with --recipe {out}")


def _named(model: Path | None, processor: str) -> dict[str, str]:
    if model is None:
        return {}
    folder = model.expanduser().resolve()
    if not folder.is_dir():
        raise InputError(f"there is no folder {model}; download the weights, and give --model their folder")
    companions = str(Path(processor).resolve()) if processor and Path(processor).is_dir() else processor
    return {"model": str(planner_in(folder)), **({"processor": companions} if companions else {})}


@app.command(hidden=True)
def pilot(descriptor: int) -> None:
    """The adapter starts this, and hands it one end of a socket."""
    from predimem_official.adapter_agent import converse
    from predimem_official.suite import OfficialSuite

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C reaches both processes, and one traceback is enough
    converse(socket.socket(fileno=descriptor), profiles.find_profile(OfficialSuite.profile))
