"""`predimem robot`, as a user runs it."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from aloha_bringup import profiles
from predimem import load_report
from predimem.core.errors import InputError
from predimem.core.images import encode_jpeg
from predimem.data.episode import open_dataset, write_episode
from predimem.data.episode_info import EpisodeInfo, Signals
from predimem.policy.checkpoint import read_manifest
from support.live_graph import PATIENCE
from support.short_task import write_short_task


def robot(*arguments, cwd):
    command = [sys.executable, "-m", "predimem_cli", "robot", *map(str, arguments)]
    environment = os.environ | {"ROS_DOMAIN_ID": "37"}
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        cwd=cwd,
        env=environment,
        timeout=PATIENCE,
        check=False,
    )


def test_a_whole_episode_runs_through_the_driver_and_can_frames(tmp_path):
    shipped = profiles.find_profile("cobot_magic_emulated")
    patient = {key: 3 * seconds for key, seconds in shipped.timeouts}  # other tests run beside this one
    (tmp_path / "patient.json").write_text(json.dumps(shipped.model_dump() | {"timeouts": patient}))
    done = robot(
        *("--emulate", "--task", "arena/25", "--planner", "oracle", "--profile", "patient.json"),
        *("--no-video", "--json", "--out", "run"),
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["tsr"], result["csr"], result["tasks"]["arena/25"]["trials"]) == (100, 100, 1), done.stderr
    assert result["episodes"][0]["keyframes"]
    assert load_report(tmp_path / "run").method.clock == "realtime"
    assert done.stderr.index("DISARMED") < done.stderr.index("ARMING") < done.stderr.index("subtask")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of openpi's client
def test_a_policy_from_a_robots_recordings_runs_on_it_and_through_serve(tmp_path):
    from openpi_client.websocket_client_policy import WebsocketClientPolicy

    from aloha_bringup.robot import prepare

    shipped = profiles.find_profile("cobot_magic_emulated").with_firmware(["S-V1.6-2", ""])
    patient = {key: 3 * seconds for key, seconds in shipped.timeouts}
    write_short_task(tmp_path, 30)
    (tmp_path / "lab.json").write_text(json.dumps(shipped.model_dump() | {"timeouts": patient}))
    (tmp_path / "tiny.yaml").write_text("shape: {channels: 4, width: 16, depth: 1}\nbatch: 16\nrounds: [{steps: 3}]")
    program, lab = [sys.executable, "-m", "predimem_cli"], "--task short.yaml --profile lab.json --emulate"
    for line in (
        f"record {lab} --leader scripted --out bags",
        "dataset import bags --out data",
        "train policy data --recipe tiny.yaml --threads 1 --out policy",
        f"robot {lab} --planner oracle --policy ./policy --time-limit 3 --no-video --out run",
    ):
        done = subprocess.run([*program, *line.split()], capture_output=True, text=True, cwd=tmp_path, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
    (result,), policy = load_report(tmp_path / "run").episodes, tmp_path / "policy"
    assert (result.outcome, "move" in [event.kind for event in result.events]) == ("timeout", True)
    assert read_manifest(policy).firmware == ("S-V1.6-2", "S-V1.9-1")
    real = prepare(planner="none", policy=str(policy), memory="keyframes", profile="", emulate=False)
    assert real.options.world == "robot"

    (episode,) = open_dataset(tmp_path / "data")
    images = {camera: next(episode.images(camera)) for camera in episode.info.cameras}
    fields = {"state": episode.signals().joints[0], "images": images, "prompt": "pick up the butter"}
    command = [*program, "serve", "--port", "0", "--planner", "none", "--policy", "./policy", "--profile", "lab.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as server:
        try:
            client = WebsocketClientPolicy(server.stdout.readline().split()[2])
            said, reply = client.get_server_metadata()["predimem"], client.infer(fields)
        finally:
            server.terminate()
    assert (said["rate"], said["gripper"], reply["warning"], reply["actions"].shape[1]) == (25, "metres", "", 14)
    assert 0 < np.abs(reply["actions"] - fields["state"]).max() < 2


def write_footage(path, frames):
    """Each picture's grey is its frame's number."""
    labels = {"task": "wave", "instruction": "wave twice", "labelled_by": ""}
    info = EpisodeInfo(**labels, period=0.05, frames=frames, cameras=("cam_high", "phone"), joints=())
    times, none = 0.05 * np.arange(frames), np.zeros((frames, 0))
    pictures = [encode_jpeg(np.full((120, 200, 3), frame, np.uint8)) for frame in range(frames)]
    write_episode(path, info, Signals(times, none, none, times, none, none), dict.fromkeys(info.cameras, pictures))
    return path


@pytest.mark.slow
def test_a_played_episode_is_the_cameras_and_the_task_and_its_bag_imports_again(tmp_path):
    from predimem_cli.main import app

    shipped = profiles.find_profile("cobot_magic_emulated")
    patient = {key: 3 * seconds for key, seconds in shipped.timeouts}
    (tmp_path / "patient.json").write_text(json.dumps(shipped.model_dump() | {"timeouts": patient}))
    done = robot(
        *("--emulate", "--playback", write_footage(tmp_path / "a.episode", 60), "--profile", "patient.json"),
        *("--planner", "none", "--policy", "idle", "--time-limit", 5, "--record", "bags", "--json", "--out", "run"),
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    (result,) = json.loads(done.stdout)["episodes"]
    assert (result["instruction"], result["outcome"], result["stages"]) == ("wave twice", "timeout", [])
    app(["dataset", "import", str(tmp_path / "bags"), "--out", str(tmp_path / "again")], standalone_mode=False)
    (again,) = open_dataset(tmp_path / "again")
    assert (again.info.cameras, again.info.period, len(again.info.joints)) == (("cam_high", "phone"), 0.05, 14)
    pictures = list(again.images("phone"))
    greys = [int(picture[0, 0, 0]) for picture in pictures]
    assert (pictures[0].shape, greys, greys[-1]) == ((120, 200, 3), sorted(greys), 59)
    assert len(set(greys)) > 2


def test_a_played_episode_is_refused_with_models_that_cannot_use_it(tmp_path):
    from aloha_bringup.robot import prepare

    played = {
        "memory": "keyframes",
        "profile": "",
        "emulate": True,
        "playback": write_footage(tmp_path / "a.episode", 2),
    }
    for planner, policy, cause in (
        ("none", "skills", "skills reads the simulator's state, which a played episode lacks"),
        ("oracle", "idle", "oracle reads the simulator's state"),
        ("none", "ws://127.0.0.1?layout=aloha&rate=30&gripper=metres&cameras=cam_high,cam_low", "cam_low"),
    ):
        with pytest.raises(InputError, match=cause):
            prepare(planner=planner, policy=policy, **played)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--task", "make tea"], "the builtin planner has seen only the simulator"),
        (["--planner", "none"], "skills reads the simulator's state"),
        (["--planner", "none", "--policy", "idle", "--task", " "], "an instruction must have from 1 to 2000"),
        (["--profile", "cobot_magic_sim"], "has no driver"),
        (["--profile", "cobot_magic_emulated"], "speeds of a simulation"),
        (["--emulate", "--clock", "lockstep"], "use `predimem sim`"),
        (["--emulate", "--task", "make tea"], "unknown task"),
        (["--playback", "a.episode"], "only as the cameras of an emulated robot"),
        (["--emulate", "--playback", "a.episode"], "a.episode does not exist"),
        (["--role", "gpu"], "the other machine's address"),
    ],
)
def test_bad_input_starts_nothing(tmp_path, cli, arguments, cause):
    done = cli("robot", *arguments)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_missing_can_adapter_is_named_with_the_remedy(tmp_path):
    text = profiles.profile_path("cobot_magic").read_text().replace("can: can_", "can: absent_")
    (tmp_path / "lab.yaml").write_text(text)
    done = robot("--planner", "none", "--policy", "idle", "--profile", "lab.yaml", "--task", "wave", cwd=tmp_path)
    assert done.returncode == 2
    assert "cannot open the CAN bus absent_left" in done.stderr.splitlines()[-1]
