import importlib.util
import itertools
import pkgutil
import re

from aloha_bringup import profiles, teleoperation
from aloha_bringup.nodes import node_specs
from predimem.core.hardware import BaseSpec
from predimem_ros import graph
from predimem_ros.options import GraphOptions
from support import REPOSITORY


def test_every_member_of_every_graph_can_be_started(tmp_path):
    choices = {
        "world": ("simulation", "emulated", "robot"),
        "role": ("both", "robot", "gpu"),
        "teleoperate": (False, True),
        "playback": ("", "an.episode"),
    }
    profile, modules = tmp_path / "profile.json", set()
    profile.write_text(profiles.find_profile("cobot_magic").model_copy(update={"base": BaseSpec()}).model_dump_json())
    for values in itertools.product(*choices.values()):
        options = GraphOptions(profile=str(profile), leader="scripted", **dict(zip(choices, values, strict=True)))
        modules |= {spec.module for spec in node_specs(options)}
    assert {"aloha_bringup.base", "mujoco_bridge.playback", "predimem_robot.link.node"} <= modules
    assert all(map(importlib.util.find_spec, modules))


def test_the_manuals_python_for_teleoperation_exists():
    manual = (REPOSITORY / "docs/recording.md").read_text()
    shown = set(re.findall(r"\b((?:aloha_bringup|predimem_\w+|task_monitor)\.[\w.]+)\(", manual))
    assert len(shown) >= 6
    assert all(callable(pkgutil.resolve_name(name)) for name in shown)
    options = teleoperation.prepare(world="robot", leader="arms")
    assert [node.name for node in graph.nodes(options)] == ["task_monitor", "motion", "driver"]
