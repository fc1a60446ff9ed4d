"""An export that is run again: after a change, a stop or a kill."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from predimem.data.episode_info import Span
from predimem_cli.main import app
from support import SAMPLES
from support.export_episodes import (
    FIRST,
    SECOND,
    arguments,
    contents,
    export,
    read_export,
    shown,
    write,
)

KINDS = ("lerobot-v2.1", "lerobot-v3")


def test_a_version_1_job_is_taken_up_again(tmp_path):
    write(tmp_path / "data/a.episode")
    sample = (SAMPLES / "export-v1.json").read_text()
    (tmp_path / "lerobot-v2.1").mkdir()
    (tmp_path / "lerobot-v2.1/export.json").write_text(
        sample.replace("/data/pouring", str(tmp_path.resolve() / "data"))
    )
    assert export(tmp_path, "lerobot-v2.1", "--prompt", "instruction")["episodes"] == 1


def test_an_edited_label_changes_the_prompts_and_keeps_the_videos(tmp_path):
    write(tmp_path / "data/a.episode")
    export(tmp_path)
    CliRunner().invoke(app, ["dataset", "label", str(tmp_path / "data")], catch_exceptions=False)
    sheet = tmp_path / "data/labels.csv"
    sheet.write_bytes(sheet.read_bytes().replace(FIRST.encode(), b"wave"))
    report = export(tmp_path)
    assert (report["prompts"], report["reused"]) == (["wave", SECOND], 1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_rerun_follows_the_dataset_and_equals_a_fresh_export(tmp_path, kind):
    for name, frames in (("b", 20), ("c", 22), ("d", 24), ("e", 26)):
        write(tmp_path / f"data/{name}.episode", frames=range(frames))
    export(tmp_path, kind)
    write(tmp_path / "data/a.episode", frames=range(18))
    write(tmp_path / "data/c.episode", frames=range(22), subtasks=(Span(start=0, subtask="wave"),))
    (tmp_path / "data/d.episode").unlink()
    last = max((tmp_path / kind).rglob("*.mp4"))
    last.write_bytes(last.read_bytes()[:-300])
    assert export(tmp_path, kind)["reused"] == 1
    updated = contents(tmp_path / kind)
    shutil.rmtree(tmp_path / kind)
    assert export(tmp_path, kind)["reused"] == 0
    assert contents(tmp_path / kind) == updated


def test_an_export_that_stops_at_any_move_is_finished_by_the_next(tmp_path, monkeypatch):
    write(tmp_path / "data/b.episode", frames=range(17))
    export(tmp_path)
    write(tmp_path / "data/a.episode", frames=range(16))
    out, move = tmp_path / "lerobot-v2.1", Path.replace
    older = shutil.copytree(out, tmp_path / "older")
    export(tmp_path)
    whole = contents(out)
    for allowed in range(7):
        shutil.rmtree(out)
        shutil.copytree(older, out)
        moves = iter(range(allowed))

        def stopping(path, target, moves=moves):
            if next(moves, None) is None:
                raise MemoryError
            return move(path, target)

        with monkeypatch.context() as patch, pytest.raises(MemoryError):  # noqa: PT012
            patch.setattr(Path, "replace", stopping)
            export(tmp_path)
        assert not (out / "meta/info.json").exists() or len(read_export(out)) == 1
        assert export(tmp_path)["reused"] == 1 + (allowed > 0)
        assert contents(out) == whole


KILLED = """
import os, sys
from predimem.data.exporters import video
from predimem_cli.main import main
shrink, calls = video.shrink, iter(range(45))
video.shrink = lambda *given: os.kill(os.getpid(), 9) if next(calls, None) is None else shrink(*given)
main()
"""


def test_a_kill_in_the_middle_of_a_video_keeps_the_finished_ones(tmp_path):
    for name in "ab":
        write(tmp_path / f"data/{name}.episode")
    assert (
        subprocess.run(
            [sys.executable, "-c", KILLED, "dataset", *arguments(tmp_path)], timeout=300, check=False
        ).returncode
        == -9
    )
    assert export(tmp_path)["reused"] == 1
    assert [shown(episode) for episode in read_export(tmp_path / "lerobot-v2.1")] == [list(range(30))] * 2
    assert not list((tmp_path / "lerobot-v2.1").rglob(".*"))
