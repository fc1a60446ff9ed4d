"""What can be checked of docker/ without an engine: that it agrees with the code, and what it exposes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from aloha_bringup.control import cameras, description, packages
from aloha_bringup.profiles import find_profile
from predimem.core.profile import Camera
from predimem.core.settings import MemorySpec

ROOT = Path(__file__).parents[1]
DOCKER = ROOT / "docker"
DOCKERFILE = (DOCKER / "Dockerfile").read_text()
COMPOSE = (DOCKER / "compose.yaml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]


def run(*command):
    done = subprocess.run(command, cwd=DOCKER, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_robots_image_has_every_package_that_the_launch_file_can_start():
    kinds = [Camera(name=k, topic=f"/{k}", driver=k, device="/dev/video0") for k in ("orbbec", "realsense", "v4l2")]
    drivers = cameras.drivers(find_profile("cobot_magic").model_copy(update={"cameras": kinds}))
    installed = {name.replace("-", "_") for name in re.findall(r"ros-jazzy-([\w-]+)", DOCKERFILE.split("AS robot")[1])}
    assert installed >= {*packages.CONTROL, *(driver.package for driver in drivers)}


def test_the_robots_image_has_the_tools_of_the_first_run_checklist():
    installed = set(re.findall(r"^ +([\w-]+) \\$", DOCKERFILE.split("AS robot")[1], re.MULTILINE))
    assert installed >= {"can-utils", "iproute2", "procps", "ros-jazzy-rviz2"}
    assert any("/tmp/.X11-unix" in volume for volume in SERVICES["robot"]["volumes"])  # noqa: S108
    (shown,) = re.findall(
        r"rviz2 -d /opt/predimem/lib/python3.12/site-packages/(\S+)", (ROOT / "docs/install.md").read_text()
    )
    view = yaml.safe_load((ROOT / "src/predimem_console" / shown).read_text())["Visualization Manager"]
    assert view["Global Options"]["Fixed Frame"] == description.WORKSPACE


def test_only_the_recording_service_may_read_a_pedal_and_it_has_all_that_the_robot_has():
    robot, record = SERVICES["robot"], SERVICES["record"]
    assert set(record["device_cgroup_rules"]) ^ set(robot["device_cgroup_rules"]) == {"c 13:* r"}
    assert "c 13:* r" in record["device_cgroup_rules"]
    assert (record["volumes"], record["ulimits"], record["command"]) == (robot["volumes"], robot["ulimits"], [])
    (documented,) = re.findall(r"docker compose run .* record (.*)", (ROOT / "docs/install.md").read_text())
    given = re.findall(r"(\w+):=", " ".join([*record["entrypoint"], documented]))
    launch_file = (ROOT / "launch" / record["entrypoint"][4]).read_text()
    assert "pedal" in given
    assert [name for name in given if f'"{name}": (' not in launch_file] == []


def test_the_entrypoint_keeps_any_program_on_loopback(tmp_path):
    (tmp_path / "setup.bash").touch()
    (tmp_path / "with-ros").write_text((DOCKER / "entrypoint.sh").read_text().replace("/opt/predimem", str(tmp_path)))
    path = f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}"
    given = ["env", "-i", path, "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST", "ROS_STATIC_PEERS=127.0.0.2"]
    found = dict(line.split("=", 1) for line in run(*given, "bash", tmp_path / "with-ros", "env").splitlines())
    assert (found["ROS_AUTOMATIC_DISCOVERY_RANGE"], found["ROS_STATIC_PEERS"]) == ("SYSTEM_DEFAULT", "")
    assert "127.0.0.1" in Path(found["FASTRTPS_DEFAULT_PROFILES_FILE"]).read_text()


def test_pip_gets_locked_dependencies_and_no_ros_wheel():
    names = {
        re.match(r"[\w-]+", line)[0] for line in run(sys.executable, "requirements.py", "../pyproject.toml").split()
    }
    locked = set(re.findall(r"^[\w-]+", (ROOT / "requirements.lock").read_text(), re.MULTILINE))
    assert {"numpy", "python-can", "torch", "websockets"} <= names <= locked
    assert not [name for name in names if name.startswith("ros-")]


def test_the_build_context_is_just_what_is_copied():
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    copied = {
        path for line in re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.MULTILINE) for path in line.split()
    }
    assert rules[0] == "*"
    assert {rule[1:] for rule in rules if rule.startswith("!")} == copied
    assert all((ROOT / path).exists() for path in copied)


def test_nothing_but_the_link_faces_the_network():
    assert "network_mode" not in SERVICES["openpi"]
    assert [port for service in SERVICES.values() for port in service.get("ports", [])] == ["127.0.0.1:8000:8000"]
    for name in ("robot", "record", "planner"):
        assert SERVICES[name]["environment"]["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert not any(service.get("privileged") for service in SERVICES.values())


def test_the_services_pass_only_arguments_that_the_launch_file_declares():
    launch_file = (ROOT / "launch/predimem_real.launch.py").read_text()
    memory = {f"memory_{key}": str(value) for key, value in MemorySpec().model_dump().items()}
    for service in ("planner", "robot"):
        given = dict(part.split(":=", 1) for part in SERVICES[service]["command"] if ":=" in part)
        assert [name for name in given if name not in memory and f'"{name}": (' not in launch_file] == []
    assert {name: given[name] for name in memory} == {k: f"${{{k.upper()}:-{v}}}" for k, v in memory.items()}


def test_every_setting_is_documented():
    settings = set(re.findall(r"\$\{(\w+)", COMPOSE))
    assert settings <= set(re.findall(r"`(\w+)`", (ROOT / "docs/install.md").read_text()))
    assert set(re.findall(r"^(\w+)=", (DOCKER / "example.env").read_text(), re.MULTILINE)) <= {
        "COMPOSE_PROFILES",
        *settings,
    }


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs Docker Compose as `docker-compose`")
@pytest.mark.parametrize(("profiles", "services"), [("robot", {"robot"}), ("gpu openpi", {"planner", "openpi"})])
def test_compose_gives_each_machine_its_services(profiles, services):
    chosen = [f"--profile={profile}" for profile in profiles.split()]
    config = json.loads(run("docker-compose", "--env-file=example.env", *chosen, "config", "--format=json"))
    assert set(config["services"]) == services


@pytest.mark.parametrize(("linter", "file"), [("hadolint", "Dockerfile"), ("shellcheck", "entrypoint.sh")])
def test_linters_find_nothing(linter, file):
    if not shutil.which(linter):
        pytest.skip(f"needs {linter}")
    assert not run(linter, file)
