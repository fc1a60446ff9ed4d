"""The workspace is kept with the model that the profile names, and never without one."""

from importlib.metadata import EntryPoint

import numpy as np
import pytest

from aloha_bringup import profiles, robot, simulation
from piper_driver.model import PiperModel
from predimem.core.errors import InputError
from predimem.motion.controller import MotionController
from predimem.motion.limiter import Limiter
from predimem.motion.safety import SafetyMachine
from predimem.runtime import registry
from predimem_bench.robot.bench_profile import RAISED
from predimem_robot.gate import Gate

PROFILE = profiles.find_profile("cobot_magic")


class Padded(PiperModel):
    radii = PiperModel.radii + 0.03


class Shapeless:
    stroke = 0.07


@pytest.fixture
def installed(monkeypatch):
    """The two above, beside what is really installed."""
    ours = {name.lower(): [EntryPoint(name, f"{__name__}:{name}", "")] for name in ("Padded", "Shapeless")}
    entries = registry._entries
    monkeypatch.setattr(registry, "_entries", lambda group: entries(group) | (ours if group == "robot_models" else {}))


@pytest.mark.usefixtures("installed")
def test_the_named_model_decides_where_the_arm_stops():
    heights = {}
    for name in ("piper", "padded"):
        profile = PROFILE.model_copy(update={"robot_model": name})
        limiter = Limiter(profile, RAISED, registry.workspace_model(profile))
        for _ in range(300):
            limiter.follow(np.array([0, 2.6, -1.0, 0, 0.3, 0, 0.05, *RAISED[7:]]))
        assert limiter.obstacle == "the left arm would hit the table"
        heights[name] = PiperModel().fingertips(profile.arms[0], limiter.position[:7])[2]
    assert heights["padded"] - heights["piper"] == pytest.approx(0.03, abs=0.003)


@pytest.mark.usefixtures("installed")
def test_a_model_that_lacks_a_member_is_refused():
    with pytest.raises(InputError, match=r"every member of predimem\.RobotModel"):
        registry.find_robot_model("shapeless")


@pytest.mark.parametrize(
    "build", [MotionController, SafetyMachine, lambda p, m: Limiter(p, RAISED, m), lambda p, m: Gate([], p, m)]
)
def test_nothing_that_moves_the_arms_is_built_for_a_workspace_without_a_model(build):
    with pytest.raises(InputError, match="has a workspace, which cannot be kept without the arms' shape"):
        build(PROFILE, None)


def test_a_model_that_is_not_installed_is_refused_before_a_graph_starts(tmp_path):
    unknown = PROFILE.model_copy(update={"robot_model": "viperx"})
    (path := tmp_path / "robot.json").write_text(unknown.model_dump_json())
    refusal = r"no robot model viperx is installed.*one of: piper"
    with pytest.raises(InputError, match=refusal):
        robot.check_profile(unknown, str(path), emulate=False)
    with pytest.raises(InputError, match=refusal):
        simulation.prepare(planner="oracle", policy="idle", memory="keyframes", clock="lockstep", profile=str(path))
    assert registry.workspace_model(unknown.model_copy(update={"workspace": None, "driver": None})) is None
