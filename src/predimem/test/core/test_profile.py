import pytest
import yaml

from predimem.core.errors import InputError
from predimem.core.profile import load_profile
from support import SAMPLES
from support.toy_robot import PROFILE

TEXT = (SAMPLES / "profile-v1.yaml").read_text()


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("version: 1", 'version: "1"').replace("speed: 1.0", 'speed: "1.0"').encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("  - ", "\t- ").encode(),
        TEXT.replace(": ", ":\u00a0").encode(),
        ("# 30 \u00b0/s\n" + TEXT).encode("cp1252"),
    ],
    ids=["bom", "utf-16", "quoted-numbers", "crlf", "tabs", "no-break-spaces", "cp1252"],
)
def test_a_profile_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "p.yaml").write_bytes(data)
    assert load_profile(tmp_path / "p.yaml") == PROFILE


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("speed: 1.0", "sped: 1.0", "unknown key 'joints.0.sped'; did you mean 'speed'"),
        ("timeouts:", "timeout:", "unknown key 'timeout'; did you mean 'timeouts'"),
        ("name: toy", "name: toy\nname: other", "line 4: the key 'name' is repeated"),
        ("max: 2.0", "max: -2.0", "swing needs min below max"),
        ("speed: 1.0", "speed: .nan", "joints.0.speed: .*finite"),
        ("speed: 1.0", "speed: yes", "joints.0.speed"),
        ("unit: rad", "unit: deg", "joints.0.unit: .*'rad' or 'm'"),
        ("name: grip", "name: swing", "the joint swing is listed twice"),
        ("version: 1", "version: 2", "has version 2.*upgrade"),
        ("height: 32}", "height: 32", r"line \d+"),
        ("name: toy", "name: !!python/object/apply:os.getcwd []", "line 3"),
        (TEXT, "", "must hold keys and values"),
        (TEXT, "#" * 1_000_001, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_profile_is_refused_in_one_line(tmp_path, old, new, message):
    (tmp_path / "p.yaml").write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=message) as caught:
        load_profile(tmp_path / "p.yaml")
    assert "\n" not in str(caught.value)


ROBOT = (SAMPLES / "profile-robot-v1.yaml").read_text()


def test_a_version_1_robot_is_slow_until_its_profile_says_otherwise():
    robot = load_profile(SAMPLES / "profile-robot-v1.yaml")
    assert set(robot.limit("speed")[~robot.is_gripper]) == {1.0}
    assert (robot.arms[1].can, robot.base.commands, robot.timeouts.driver) == ("can_right", "/cmd_vel", 0.15)
    assert robot.emulated().base.commands != robot.base.commands


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("min: 0, max: 3.14", "min: 0, max: 0", "left_joint2 needs min below max, and has 0.0 and 0.0"),
        ("max: 3.14,", "max: 3.14, speed: 5,", "left_joint2 has a speed above a Piper's 3 rad/s"),
        ("max: 3.14, home: 0", "max: 3.14, home: -1", "left_joint2 has its home at -1"),
        ("can: can_right", "can: can_left", "the bus can_left is listed twice"),
        (", can: can_right", "", "the arm right needs can"),
        ("kind: piper", "kind: agilex", "the arm left needs states and commands"),
        ("max: [0.8, 0.75, 0.9]", "max: [0.8, 0.75, 0]", "min must be below max on every axis"),
        ("[0.0, 0.29, 0.0]", "[0.0, 0.29]", "arms.0.mount"),
        (", gripper: true", "", "six in rad and then a gripper in m"),
        ("command: 100", "command: 10", "at least three periods"),
        ("clearance:", "clearence:", "did you mean 'clearance'"),
        (ROBOT[ROBOT.index("workspace:") : ROBOT.index("joints:\n")], "", "needs a workspace"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_robot_is_refused(tmp_path, old, new, message):
    (tmp_path / "p.yaml").write_text(ROBOT.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_profile(tmp_path / "p.yaml")


@pytest.mark.parametrize(
    ("text", "seconds"), [("1:23.5", 83.5), ("1:23,5", 83.5), ("01:23", 83), ("0:30", 30), ("060", 60)]
)
def test_seconds_and_serial_numbers_mean_what_they_say(tmp_path, text, seconds):
    path = tmp_path / "profile.yaml"
    cameras = f"cameras:\n- name: eye\n  topic: /eye\n  device: {text}\n"
    rest = yaml.safe_load(TEXT) | {"timeouts": {"recovery": "HERE"}}
    del rest["cameras"]
    path.write_text(yaml.safe_dump(rest).replace("HERE", text) + cameras)
    profile = load_profile(path)
    assert (profile.timeouts.recovery, profile.cameras[0].device) == (seconds, text)
