"""Each package.xml against its package's code, and against the keys that rosdep resolves for Jazzy on Ubuntu 24.04."""

import ast
import functools
import graphlib
import itertools
import re
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MANIFESTS = sorted(ROOT.glob("src/*/package.xml"))
OURS = {path.parent.name for path in MANIFESTS}
# Add a key once `rosdep resolve --os ubuntu:noble --rosdistro jazzy KEY` knows it. What it lacks comes from pip.
RESOLVED = """
action_msgs ament_cmake ament_index_python builtin_interfaces controller_manager cv_bridge diagnostic_msgs
forward_command_controller geometry_msgs joint_state_broadcaster joint_state_topic_hardware_interface launch launch_ros
message_filters nav_msgs python3-bs4 python3-can python3-cryptography python3-msgpack python3-numpy python3-opencv
python3-pil python3-psutil python3-pydantic python3-rich python3-typer python3-websockets python3-yaml rcl_interfaces
rclpy robot_state_publisher ros2bag rosbag2_storage_mcap rosgraph_msgs rosidl_default_generators rosidl_default_runtime
sensor_msgs std_msgs std_srvs
"""


def declared(package):
    return set(re.findall(r">([^<>]+)</(?!test)\w*depend>", (ROOT / "src" / package / "package.xml").read_text()))


@functools.cache
def uses(package):
    """By file, the modules that it imports anywhere, or that its strings name: as it starts them or loads them."""
    folder = ROOT / "src" / package
    files = [*folder.glob(f"{package}/**/*.py"), *folder.glob("launch/*.py"), *folder.glob("setup.py")]
    return {file: set(modules_named(ast.parse(file.read_text("utf-8")))) for file in files}


def modules_named(tree):
    nodes = list(ast.walk(tree))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield from filter(is_ours, re.findall(r"\b\w+\.\w[\w.]*", node.value))
            yield from re.findall(r"(?:import|-m) (\w+)$", node.value, re.MULTILINE)
        elif isinstance(node, ast.List | ast.Tuple | ast.Call):
            # A bare name is a node's as often as a package's, so it counts only where a module must stand.
            words = [getattr(each, "value", None) for each in getattr(node, "elts", None) or getattr(node, "args", ())]
            yield from (word for flag, word in itertools.pairwise(words) if flag == "-m" and isinstance(word, str))
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
                yield from (word for word in words[:1] if isinstance(word, str))


def is_ours(module):
    package, first, *_ = module.split(".")
    return any((ROOT / "src" / package / package / name).exists() for name in (first, f"{first}.py"))


def heights(contract):
    """From the layers that `lint-imports` checks. It sees imports, and these tests see strings too."""
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (layers,) = (each["layers"] for each in contracts if contract in each["name"])
    return {name: -depth for depth, layer in enumerate(layers) for name in layer.split(" | ")}


@pytest.mark.parametrize("package", sorted(OURS - {"predimem_interfaces"}))
def test_a_manifest_declares_exactly_the_packages_of_ours_that_it_imports_or_starts(package):
    used = {module.partition(".")[0] for modules in uses(package).values() for module in modules}
    assert declared(package) & OURS == used & OURS - {package}
    assert used & set(RESOLVED.split()) <= declared(package)


def test_the_manifests_have_no_cycle():
    graphlib.TopologicalSorter({package: declared(package) & OURS for package in OURS}).prepare()


def test_nothing_names_a_module_of_a_higher_layer():
    packages, folders, upwards = heights("between packages"), heights("within the library"), []
    for package in packages:
        for file, modules in uses(package).items():
            folder = file.relative_to(ROOT / "src" / package).parts[1:2] if package == "predimem" else ()
            for module in modules:
                top, second, *_ = f"{module}.".split(".")
                layers, own, named = (folders, "".join(folder), second) if top == package else (packages, package, top)
                if own != named and {own, named} <= layers.keys() and layers[named] >= layers[own]:
                    upwards.append(f"{file.relative_to(ROOT)}: {module}")
    assert not upwards


def test_a_module_is_found_however_it_is_named():
    code = """
        'predimem_ros.graph in a docstring is only prose'
        start([python, "-m", "predimem_cli"], "task_monitor.node", "mujoco_bridge", "predimem.json")
        importlib.import_module("predimem_arena")
        SCRIPT = "from predimem.core import errors"
        def later(): from aloha_bringup import nodes
    """
    found = {"predimem_cli", "task_monitor.node", "predimem_arena", "predimem.core", "aloha_bringup.nodes"}
    assert set(modules_named(ast.parse(textwrap.dedent(code)))) - {"errors"} == found


def test_every_dependency_is_a_package_of_ours_or_a_rosdep_key():
    named = {key for path in MANIFESTS for key in re.findall(r">([^<>]+)</\w*depend>", path.read_text())}
    assert "rclpy" in named
    assert named - OURS - set(RESOLVED.split()) == set()


def test_the_manuals_pip_step_is_given_what_ubuntu_lacks():
    (command,) = re.findall(r"^python3 (.*) \| .*pip install", (ROOT / "docs/install.md").read_text(), re.MULTILINE)
    listed = subprocess.check_output([sys.executable, *command.split()], cwd=ROOT, text=True)
    assert set(re.findall(r"^[\w-]+", listed, re.MULTILINE)) >= {"av", "mujoco", "torch", "transformers"}
