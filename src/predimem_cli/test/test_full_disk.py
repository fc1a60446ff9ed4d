"""Commands on a disk that is full or read-only: a small tmpfs in a mount namespace of the test's own."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from predimem.core.errors import InputError, PrediMemError, explain
from predimem.data.labels.labels_csv import Sheet, write_sheet

ISOLATED = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
EVAL = "-m predimem_cli eval --task arena/25 --planner oracle --trials 1 --out disk"
FULL = "error: the disk is full, so disk/{} cannot be written (No space left on device); make room"
RECIPE = """
image: {width: 32, height: 32}
vision: {merge: 2, width: 8, depth: 1, steps: 2, batch: 8}
language: {width: 16, depth: 1, heads: 2, steps: 2, batch: 1}
"""


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "disk").mkdir()

    def run(options, script):
        line = f'python() {{ "{sys.executable}" "$@"; }}; mount -t tmpfs -o {options} tmpfs disk; {script}'
        return subprocess.run([*ISOLATED, line], cwd=tmp_path, capture_output=True, text=True, timeout=900, check=False)

    if not shutil.which("unshare") or run("size=4k", "true").returncode:
        pytest.skip("this user may not mount a tmpfs in a namespace")
    return run


def test_a_read_only_out_is_bad_input(shell):
    done = shell("ro", f"python {EVAL}")
    assert done.returncode == 2
    assert done.stderr.startswith("error: cannot use disk/evaluation.json: Read-only file system; ")


def test_a_full_disk_is_named_with_its_file_and_the_remedy(shell):
    done = shell("size=4k", f"mkdir disk/out; echo > disk/other; python {EVAL}/out")
    assert done.returncode == 1
    assert done.stderr.startswith(FULL.format("out/evaluation.json"))


def test_a_full_disk_is_a_fault_whatever_the_writer_advises(monkeypatch, tmp_path):
    # /dev/full gives the kernel's own error.
    monkeypatch.setattr(Path, "write_bytes", lambda _, data: Path("/dev/full").write_text("x"))
    with pytest.raises(InputError) as caught:
        write_sheet(Sheet(tmp_path / "labels.csv"))
    explained = explain(caught.value)
    assert type(explained) is PrediMemError
    assert str(explained).startswith(f"the disk is full, so {tmp_path}/labels.csv cannot be written")


def test_a_mapped_cache_and_a_rust_library_raise_the_systems_error_and_leave_nothing(shell, tmp_path):
    (tmp_path / "fill.py").write_text("""
from pathlib import Path
import numpy as np, safetensors.numpy
from predimem.core.files import replacing
from predimem.training.corpus import cached_array

def save():
    with replacing(Path("disk/weights")) as scratch:
        safetensors.numpy.save_file({"x": np.ones(9999)}, scratch)

for work in (save, lambda: cached_array(Path("disk/cache"), (9999,), float, lambda array: array.fill(1))):
    try:
        work()
    except OSError as error:
        print(error.errno, error.filename)
""")
    assert shell("size=16k", "python fill.py; ls -A disk").stdout == "28 disk/weights\n28 disk/cache\n"


@pytest.mark.slow
def test_training_stops_at_a_full_disk_and_goes_on_to_the_same_weights_when_there_is_room(shell, tmp_path):
    (tmp_path / "tiny.yaml").write_text(RECIPE)
    train = "python -m predimem_cli train planner data --recipe tiny.yaml --threads 1 --out"
    done = shell(
        "size=300k",
        "python -m predimem_cli generate --task arena/25 --trials 1 --camera cam_high --out data; "
        f"for size in 300k 500k; do mount -o remount,size=$size disk; {train} disk || echo status $?; done; "
        f"mount -o remount,size=9m disk; {train} disk; {train} whole; "
        "cmp disk/model.safetensors whole/model.safetensors",
    )
    assert (done.returncode, done.stdout.count("status 1\n")) == (0, 2), done.stderr
    assert done.stderr.count("error: the disk is full, so disk/work/") == 2
