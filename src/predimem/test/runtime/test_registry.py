"""Finding things by name, among ours and those of a package that the test lays out as pip would."""

import ast
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest

import predimem
from predimem.core.errors import InputError
from predimem.runtime import registry
from support import REPOSITORY
from support.toy_robot import PROFILE


class Hub(predimem.PlannerSource):
    takes_argument = True

    def describe(self):
        return predimem.ModelInfo(name=self.spec)

    def load(self):
        raise AssertionError("nothing here loads it")


@pytest.fixture
def install(tmp_path, monkeypatch):
    def lay_out(group, line):
        (info := tmp_path / "other-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: other\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[predimem.{group}]\n{line}\n")
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(registry, "_all_entries", metadata.entry_points)
        monkeypatch.setattr(registry, "_entries", registry._entries.__wrapped__)

    return lay_out


def test_pip_and_colcon_register_the_same():
    groups = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["entry-points"]
    by_pip = {(group, f"{name} = {value}") for group, entries in groups.items() for name, value in entries.items()}
    by_colcon = set()
    for file in REPOSITORY.glob("src/*/setup.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.keyword) and node.arg == "entry_points":
                for group, lines in zip(node.value.keys, node.value.values, strict=True):
                    if group.value.startswith("predimem."):
                        by_colcon |= {(group.value, line) for line in ast.literal_eval(lines)}
    assert by_pip == by_colcon
    assert ("predimem.suites", "official = predimem_official.suite:OfficialSuite") in by_pip


def test_describing_the_shipped_models_loads_neither_torch_nor_a_simulator():
    code = """
import sys
from aloha_bringup.profiles import find_profile
from predimem.evaluation.jobs import Evaluate
from predimem.runtime.registry import find_tasks
suite, tasks = find_tasks(None, "twins")
for models in (("builtin", "builtin"), ("oracle", "skills"), ("http://127.0.0.1:1", "ws://127.0.0.1:1")):
    Evaluate.prepare(suite, find_profile(suite.profile), *models).conditions(tasks, range(1))
print({"torch", "transformers", "mujoco", "predimem_official"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("tasks", "subset", "suite", "first", "count"),
    [
        (None, None, "arena", "arena/01", 4),
        (["Arena/4", "arena/04"], None, "arena", "arena/04", 1),
        (["arena/02"], " Core", "arena", "arena/02", 5),
        (["Official/4"], None, "official", "official/04", 1),
        (None, "official", "official", "official/01", 26),
    ],
)
def test_tasks_find_their_suite(tasks, subset, suite, first, count):
    found, names = registry.find_tasks(tasks, subset)
    assert (found.name, names[0], len(names)) == (suite, first, count)


def test_a_node_finds_its_suite_by_its_options_alone():
    found = [registry.find_suite(**options).name for options in ({}, {"perturb": True}, {"protocol": "paper"})]
    assert found == ["arena", "arena", "official"]
    with pytest.raises(InputError, match="--protocol is not for the arena suite"):
        registry.find_suite(perturb=True, protocol="paper")


def test_a_name_may_take_an_argument_and_is_offered_after_a_slip(install):
    install("planners", f"hub = {__name__}:Hub")
    assert registry.find_planner("Hub:owner/model").info.name == "Hub:owner/model"
    with pytest.raises(InputError, match="did you mean 'hub'"):
        registry.find_planner("hubb")
    for find in (lambda: registry.find_planner("oracle:fast"), lambda: registry.find_policy("idle?key=1", PROFILE)):
        with pytest.raises(InputError, match=r"^the \w+ \w+ takes no options; give only its name$"):
            find()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("hub = absent:Hub", "cannot load absent:Hub, the entry point hub in predimem.planners"),
        ("hub = json:loads", "must be a subclass of predimem.PlannerSource"),
        (f"oracle = {__name__}:Hub", "both .* are registered as oracle"),
    ],
)
def test_a_broken_entry_point_is_named_and_harms_no_other(install, line, words):
    install("planners", line)
    with pytest.raises(InputError, match=words):
        registry.find_planner(line.split()[0])
    assert registry.find_policy("skills", PROFILE).info.reads_state
    assert registry.find_planner("builtin").info.sha256
