"""A LeRobot policy's names, units and pictures, without LeRobot. `tests/test_lerobot.py` has the real one."""

import gc
import os
import sys

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError
from predimem.policy.address import parse_address
from predimem.policy.layouts import agree
from predimem.policy.lerobot import PYTHON_VARIABLE
from predimem.runtime.registry import find_policy
from predimem.runtime.warm_up import warm_up_policy
from support.openpi_server import Peer

PROFILE = find_profile("cobot_magic_sim")
NAMES = [name.replace("joint", "joint_") + ".pos" for name in PROFILE.joint_names]
LEAST, MOST, GRIPPERS = PROFILE.limit("min"), PROFILE.limit("max"), PROFILE.is_gripper
IMAGES = {"cam_high": np.zeros((192, 256, 3), np.uint8)}
UNITS = {
    "": lambda joints: joints,
    "angles=degrees&gripper=millimetres": lambda joints: np.where(GRIPPERS, 1000 * joints, np.degrees(joints)),
    "angles=normalised&gripper=open100": lambda joints: (
        np.where(GRIPPERS, 0, -100) + np.where(GRIPPERS, 100, 200) * (joints - LEAST) / (MOST - LEAST)
    ),
}
DEGREES = list(UNITS)[1]


def statistics(unit="", order=range(14), shift=0):
    rows = {key: LEAST + share * (MOST - LEAST) for key, share in (("low", 0.3), ("high", 0.9), ("mean", 0.5))}
    return {key: UNITS[unit](row + shift)[list(order)].tolist() for key, row in rows.items()}


def declared(unit="", **changes):
    said = {"layout": "piper", "rate": 30, "cameras": ["cam_high"], "joints": NAMES, "actions": NAMES}
    return {"predimem": said | dict.fromkeys(("state_statistics", "action_statistics"), statistics(unit)) | changes}


def adapter(query, metadata):
    return agree(parse_address(f"ws://127.0.0.1?{query}"), metadata, PROFILE)


@given(st.sampled_from(list(UNITS)), st.permutations(range(14)), st.permutations(range(14)), st.booleans())
def test_each_joint_goes_by_its_name_and_in_the_policys_unit(unit, state, action, by_hand):
    names = [f"motor_{letter}" for letter in "abcdefghijklmn"] if by_hand else NAMES
    said = declared(
        joints=[names[column] for column in state],
        actions=[*(names[column] for column in action), "base_forward", "base_turn"],
        state_statistics=statistics(unit, state),
        action_statistics=statistics(unit, action),
    )
    named = f"&joints={','.join(PROFILE.joint_names[column] for column in state)}" if by_hand else ""
    pose, agreed = LEAST + np.linspace(0.1, 0.9, 14) * (MOST - LEAST), adapter(unit + named, said)
    np.testing.assert_allclose(agreed.request(pose, IMAGES, "go")["state"], UNITS[unit](pose)[state], atol=1e-4)
    reply = np.append(UNITS[unit](pose)[action], [0.1, 0.2])[None]
    np.testing.assert_allclose(agreed.joints.targets(reply), [[*pose, 0.1, 0.2]], atol=1e-9)


@pytest.mark.parametrize(
    ("query", "said", "message"),
    [
        ("", declared(DEGREES), "left_joint1 from -60 to 120 in its state.*angles=degrees"),
        ("angles=degrees", declared(DEGREES), "left_gripper from 21 to 63.*gripper=millimetres"),
        ("angles=degrees", declared(), "units already; leave angles= out"),
        ("gripper=open1", declared(), "units already; leave gripper= out"),
        ("", declared(action_statistics=statistics(DEGREES)), "in its action"),
        ("", declared(action_statistics=statistics(shift=-0.4 * ~GRIPPERS)), "absolute joint targets"),
        ("", declared(state_statistics=statistics(order=range(7))), "lack some"),
        ("", declared(joints=NAMES[:7]), "trained on the joints"),
        ("", declared(joints=[*NAMES, "left_joint_1.vel"]), "trained on the joints"),
        ("", declared(joints=[f"unnamed_{n}" for n in range(14)]), "joints=A,B"),
        ("joints=left_joint1", declared(), "each joint of the profile"),
        ("", declared(actions=[name.replace(".pos", ".vel") for name in NAMES]), "joint targets"),
        ("", declared(actions=[*NAMES, "head_pan", "head_tilt"]), "joint targets"),
        ("", declared(sizes={"cam_high": [640, 480]}), "set its image to {width: 640, height: 480}"),
    ],
)
def test_a_mismatch_is_refused_with_its_remedy(query, said, message):
    with pytest.raises(InputError, match=message):
        adapter(query, said)


def test_pictures_are_shrunk_to_those_of_the_training_data():
    request = adapter("", declared(sizes={"cam_high": [64, 32]})).request(LEAST, IMAGES, "go")
    assert request["images"]["cam_high"].shape == (32, 64, 3)


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "model.safetensors").write_text("first")
    (tmp_path / "python").touch(0o755)
    monkeypatch.setenv(PYTHON_VARIABLE, str(tmp_path / "python"))
    return tmp_path


def test_the_server_starts_with_the_policy_and_ends_with_it(checkpoint):
    with Peer(metadata=declared(DEGREES)) as peer:
        script = f'#!/bin/sh\necho $$ "$@" > {checkpoint}/run; echo serving on {peer.url}; exec sleep 600'
        (checkpoint / "python").write_text(script)
        policy = find_policy(f"lerobot:{checkpoint}?{DEGREES}&dataset=lab/pour", PROFILE).load()
        assert warm_up_policy(policy, PROFILE, None)[1] == 14
    assert peer.requests[0]["state"][6] == pytest.approx(35)
    process, *arguments = (checkpoint / "run").read_text().split()
    assert arguments[-3:] == ["--dataset=lab/pour", "--", str(checkpoint)]
    assert psutil.pid_exists(int(process))
    del policy
    gc.collect()
    assert not psutil.pid_exists(int(process))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo noise >&2; echo error: its dataset is gone >&2; exit 2", r"cannot serve \S+: its dataset is gone$"),
        (f'exec {sys.executable} "$@"', "lacks the add-on"),
        ("kill -9 $$", "killed by signal 9"),
    ],
)
def test_a_server_that_cannot_start_says_why(checkpoint, script, message):
    (checkpoint / "python").write_text(f"#!/bin/sh\n{script}")
    with pytest.raises(InputError, match=message):
        find_policy(f"lerobot:{checkpoint}", PROFILE).load()


def test_a_checkpoint_is_known_by_its_weights_and_checked_before_it_loads(checkpoint, monkeypatch):
    first = find_policy(f"lerobot:{checkpoint}", PROFILE).info
    (checkpoint / "model.safetensors").write_text("second")
    assert find_policy(f"lerobot:{checkpoint}", PROFILE).info.sha256 not in ("", first.sha256)
    for spec, message in (
        ("lerobot", "no LeRobot checkpoint"),
        (f"lerobot:{checkpoint.parent}", "pretrained_model"),
        (f"lerobot:{checkpoint}?angle=degrees", "did you mean 'angles'"),
    ):
        with pytest.raises(InputError, match=message):
            find_policy(spec, PROFILE).describe()
    monkeypatch.setenv(PYTHON_VARIABLE, os.devnull)
    with pytest.raises(InputError, match=PYTHON_VARIABLE):
        find_policy("lerobot:lab/act", PROFILE).describe()
