"""The sum of GPU memory, for checkpoints that have the published shapes and sparse files for weights."""

import json
import struct

import pytest

from aloha_bringup.doctor.check import RunSetup
from aloha_bringup.doctor.checks import gpu_memory
from aloha_bringup.profiles import find_profile, profile_path
from predimem.evaluation import worker_count
from predimem.runtime.registry import find_planner
from predimem.training.recipe import choose_recipe

SIZES = {"4b": (4_437_815_808, 2560), "8b": (8_767_123_696, 4096)}
LOCAL = "ws://127.0.0.1:8000"


def checkpoint(folder, size, capacity):
    parameters, width = SIZES[size]
    text = {"hidden_size": width, "num_hidden_layers": 36, "num_key_value_heads": 8, "head_dim": 128}
    files = {
        "config.json": {"model_type": "qwen3_vl", "text_config": text, "vision_config": {}},
        "predimem.json": {"cameras": ["cam_high", "cam_right_wrist"], "spec": {"capacity": capacity}},
    }
    for name in (*files, "tokenizer.json", "tokenizer_config.json", "preprocessor_config.json"):
        (folder / name).write_text(json.dumps(files.get(name, {})))
    header = json.dumps({"all": {"dtype": "U8", "shape": [parameters], "data_offsets": [0, parameters]}}).encode()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(8 + len(header) + parameters)
    return str(folder)


@pytest.mark.parametrize(
    ("size", "policy", "card", "status", "words"),
    [
        ("4b", LOCAL, "RTX 4090, 24564, 400", "ok", "a pi0.5 server 8.0"),
        ("4b", LOCAL, "RTX 4090, 24564, 10700", "ok", "in use 10.4"),
        ("4b", LOCAL, "RTX 4090, 24564, 18900", "failed", "in use 18.5"),  # JAX took its three quarters
        ("8b", LOCAL, "RTX 4090, 24564, 400", "failed", "weights 16.3"),
        ("8b", "ws://other-box", "RTX 4090, 24564, 400", "ok", "in use 0.4"),
        ("4b", LOCAL, "Spark, [N/A], [N/A]", "skipped", "one would need about"),
    ],
)
def test_the_preset_fits_a_24_gb_card_and_the_papers_pair_does_not(
    size, policy, card, status, words, tmp_path, monkeypatch
):
    (tool := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho 'NVIDIA {card}'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    planner = checkpoint(tmp_path, size, choose_recipe(["paper", "24gb"], {}).spec.capacity)
    (finding,) = gpu_memory.GPU_MEMORY.run(
        RunSetup(find_profile("cobot_magic"), profile_path("cobot_magic"), planner, policy)
    )
    assert (finding.status, words in finding.detail) == (status, True), finding.detail


@pytest.mark.parametrize(
    ("size", "card", "host", "workers"),
    [
        ("8b", "RTX 4090, 24564, 400", 128, 1),
        ("8b", "H100, 81559, 0", 128, 3),
        ("8b", "H100, 81559, 40000", 128, 1),
        ("4b", "H100, 81559, 0", 20, 2),
        ("4b", "", 64, 3),
        ("4b", "", 8, 1),
        ("4b", "", 1024, 16),
    ],
)
def test_eval_starts_as_many_workers_as_can_hold_the_planner(size, card, host, workers, tmp_path, monkeypatch):
    (tool := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{card}'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert worker_count.usable_memory() > 0
    monkeypatch.setattr(worker_count, "usable_memory", lambda: host << 30)
    monkeypatch.setattr(worker_count, "usable_cores", lambda: 16)
    said, footprint = [], worker_count.Footprint.of(find_planner(checkpoint(tmp_path, size, 32)).checkpoint, 32)
    assert worker_count.default_workers([None, footprint], said.append) == workers
    assert len(said) == (workers < 16)
