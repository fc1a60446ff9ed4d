"""The parts of the add-on that need no openpi, and their contract with our client. openpi_addon/test has the rest."""

import importlib
import json
import shutil

import numpy as np
import pytest

from aloha_bringup.profiles import find_profile
from predimem.policy.address import parse_address
from predimem.policy.layouts import agree
from predimem.policy.openpi_messages import pack, unpack
from support import REPOSITORY, SAMPLES

PROFILE = find_profile("cobot_magic_sim")


@pytest.fixture
def addon(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "openpi_addon")
    importlib.import_module("predimem_openpi.transforms")
    return importlib.import_module("predimem_openpi")


def dataset(folder, version="v2.1", action=14, cameras=PROFILE.camera_names):
    features = {f"observation.images.{name}": {"shape": [192, 256, 3]} for name in cameras}
    features |= {"observation.state": {"shape": [14], "names": PROFILE.joint_names}, "action": {"shape": [action]}}
    (folder / "meta").mkdir(parents=True)
    (folder / "meta/info.json").write_text(json.dumps({"codebase_version": version, "fps": 25, "features": features}))
    return folder


def test_a_version_1_run_is_read_and_resumes_only_as_itself(addon, tmp_path):
    shutil.copy(SAMPLES / "openpi-run-v1.json", tmp_path / "predimem.json")
    run = addon.run.describe_dataset(dataset(tmp_path / "data"), "debug")
    assert addon.run.read_run(tmp_path) == run
    addon.run.claim(tmp_path, run)
    with pytest.raises(addon.run.InputError, match="another model"):
        addon.run.claim(tmp_path, run.model_copy(update={"rate": 30}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"version": "v3.0"}, "only v2.1"), ({"action": 7}, r"\(14,\).*\(7,\)"), ({"cameras": "ab"}, "--cameras")],
)
def test_a_data_set_that_does_not_fit_is_refused(addon, tmp_path, changes, message):
    with pytest.raises(addon.run.InputError, match=message):
        addon.run.describe_dataset(dataset(tmp_path, **changes), "pi05")


def test_the_model_sees_from_our_client_what_it_saw_in_training(addon, tmp_path):
    run = addon.run.describe_dataset(dataset(tmp_path, action=16), "pi05", ("cam_high", "cam_right_wrist"))
    random = np.random.default_rng(0)
    joints = random.uniform(PROFILE.limit("min"), PROFILE.limit("max"))
    images = {name: random.integers(256, size=(192, 256, 3), dtype=np.uint8) for name in PROFILE.camera_names}
    adapter = agree(parse_address("ws://127.0.0.1"), unpack(pack(run.metadata(rtc=True))), PROFILE)
    assert (adapter.rate, adapter.rtc) == (25, True)

    inputs = addon.transforms.PiperInputs(run)
    served = inputs(unpack(pack(adapter.request(joints, images, "pour"))))
    loaded = {name: image.transpose(2, 0, 1).astype(np.float32) / 255 for name, image in images.items()}
    np.testing.assert_equal(served, inputs({"state": joints, "images": loaded, "prompt": "pour"}))
    np.testing.assert_array_equal(served["state"], joints.astype(np.float32))
    assert list(served["image_mask"].values()) == [True, True, False]

    padded = random.normal(size=(50, 32)).astype(np.float32)
    actions = addon.transforms.PiperOutputs(run)({"actions": padded})["actions"]
    np.testing.assert_array_equal(adapter.joints.targets(actions), padded[:, :16])


@pytest.mark.parametrize(
    ("given", "share"),
    [({}, "0.9"), ({"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.5"}, "0.5"), ({"XLA_CLIENT_MEM_FRACTION": "0.5"}, None)],
)
def test_training_takes_the_share_of_the_gpu_that_openpi_asks_for(addon, monkeypatch, given, share):
    monkeypatch.setattr("os.environ", environment := dict(given))
    addon.run.claim_gpu()
    assert environment.get("XLA_PYTHON_CLIENT_MEM_FRACTION") == share


def test_a_run_keeps_the_seeds_of_the_weights_that_it_starts_from(addon, tmp_path):
    run = addon.run.describe_dataset(dataset(tmp_path / "data"), "debug")
    addon.run.claim(tmp_path / "first", run.model_copy(update={"seeds": {"a": ((0, 4),), "b": ((1, 1),)}}))
    (weights := tmp_path / "first/pi05_piper/checkpoints/9/params").mkdir(parents=True)
    second = run.model_copy(update={"seeds": {"a": ((7, 8),)}})
    on = addon.run.started_from(str(weights), second)
    assert on.seeds == {"a": ((0, 4), (7, 8)), "b": ((1, 1),)}
    assert addon.run.started_from("gs://bucket/params", second) == second
