"""A tiny fine-tuning job; and, run as a script, several processes that do such jobs together."""

import contextlib
import datetime as dt
import importlib
import io
import json
import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import PIL.Image
import torch

from predimem.core.errors import InputError
from predimem.data.episode import open_dataset, write_episode
from predimem.data.episode_info import EpisodeInfo, Signals, spans_of
from predimem.training import state
from predimem.training.devices import DeviceSetup
from predimem.training.planner import train_planner
from predimem.training.recipe import choose_recipe
from support.small_models import CAMERAS, IMAGES, SUBTASKS, small_qwen, small_smol
from support.toy_robot import INSTRUCTION

KEYFRAMES = (0, 4, 6, 14)
LABELS = [SUBTASKS[number // 5] for number in range(20)]
IMAGE = {"qwen": {"width": 48, "height": 32}, "smol": {"width": 32, "height": 32}}


def lay_out(folder):
    """Two base models, and episodes that all show `IMAGES`. As in the small Qwen3-VLs, one has tied embeddings."""
    qwen = small_qwen()
    qwen.model.config.tie_word_embeddings = True
    qwen.model.tie_weights()
    qwen.save(folder / "qwen")
    small_smol().save(folder / "smol")
    pictures = {camera: [png(image) for image in IMAGES[:, index]] for index, camera in enumerate(CAMERAS)}
    times, still = 0.2 * np.arange(20), np.zeros((20, 1))
    (folder / "data").mkdir()
    for seed in range(3):
        info = EpisodeInfo(
            task="toy/noise",
            seed=seed,
            instruction=INSTRUCTION,
            labelled_by="construction",
            period=0.2,
            frames=20,
            cameras=CAMERAS,
            joints=("a",),
            subtasks=spans_of(LABELS),
            keyframes=KEYFRAMES,
        )
        signals = Signals(times, still, still, times, still[:, :0], still)
        write_episode(folder / "data" / f"{seed}.episode", info, signals, pictures)


def png(image):
    PIL.Image.fromarray(image).save(file := io.BytesIO(), "png")
    return file.getvalue()


def recipe(folder, family, lora=None, **changes):
    language = {"steps": 4, "batch": 4, "tokens": 300, "learning_rate": 1e-3, "warmup": 1, "validations": 2}
    options = {
        "model": str(folder / family),
        "lora": lora and {"rank": lora},
        "cameras": CAMERAS,
        "image": IMAGE[family],
        "language": language | {"frame_weight": 0.3} | changes.pop("language", {}),
    }
    return choose_recipe([], options | changes)


def train(folder, out, chosen, stop_after=None, device="cpu", **setup):
    """Returns the training losses as they were shown, and the validation, or None if it was stopped."""
    losses = []

    def meter(phase, done, _, note):
        if phase == "language model":
            losses.append(float(note.split(";")[0].split()[1]))

    def save_then_stop(*arguments):
        state.save_state(*arguments)
        if arguments[-1] == stop_after:
            raise KeyboardInterrupt

    episodes = open_dataset(folder / "data")
    with mock.patch("predimem.training.fit.save_state", save_then_stop), contextlib.suppress(KeyboardInterrupt):
        return losses, train_planner(episodes, out, chosen, meter, device=device, setup=DeviceSetup(**setup))
    return losses, None


def work_in_a_team(rank, size, folder, out, device):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(size), LOCAL_WORLD_SIZE=str(size))
    # They meet through a file, since a port that was free a moment ago may be taken.
    backend, patience = "nccl" if device == "cuda" else "gloo", dt.timedelta(seconds=300)
    torch.distributed.init_process_group(backend, f"file://{out}/meeting", patience, size, rank)
    state.PART_BYTES = 200_000
    adapter, full = recipe(folder, "smol", 2), recipe(folder, "qwen")
    report = {"ddp": train(folder, out / "ddp", adapter, device=device, precision="fp32")[0]}
    sharded = {"device": device, "parallel": "fsdp", "precision": "fp32", "recompute": True}
    report["fsdp"] = train(folder, out / "fsdp", full, stop_after=2, **sharded)[0]
    if rank == 0:
        shutil.copytree(out / "fsdp", out / "half")
    train(folder, out / "fsdp", full, **sharded)
    try:
        train(folder, out / "fsdp", adapter, device=device)
    except InputError as error:
        report["refusal"] = str(error)
    torch.distributed.destroy_process_group()
    (out / f"report-{rank}.json").write_text(json.dumps(report))


if __name__ == "__main__":
    device, size = sys.argv[3], 2 if sys.argv[3] == "cpu" else min(2, torch.cuda.device_count())
    # Importing is most of the cost, so it is done once, before the fork.
    for name in ("peft", "torch.distributed.fsdp", "transformers.models.idefics3.modeling_idefics3"):
        importlib.import_module(name)
    arguments = (size, Path(sys.argv[1]), Path(sys.argv[2]), device)
    method = "fork" if device == "cpu" else "spawn"
    torch.multiprocessing.start_processes(work_in_a_team, arguments, size, start_method=method)
