"""A study of real-robot trials, and the results of its episodes."""

import predimem
from aloha_bringup.profiles import find_profile
from predimem.core.identity import ModelInfo
from predimem.core.settings import Settings
from predimem.data.robot_task import find_task
from predimem.evaluation.results import Method
from predimem.evaluation.trials.plan import NamedMethod, TrialStudy
from predimem.monitor.result import EpisodeResult


def study(methods="a", trials=1):
    method = Method(planner=ModelInfo(name="p"), policy=ModelInfo(name="q"), settings=Settings(), profile="r")
    return TrialStudy(
        emulate=False,
        methods=[NamedMethod(name=name, method=method) for name in methods],
        tasks=[find_task("shell-game")],
        trials=trials,
        seed=5,
        profile=find_profile("cobot_magic"),
    )


def rollout(outcome, seconds=9.0):
    nothing = dict.fromkeys(("stages", "subtasks", "keyframes", "decisions", "events"), ())
    failed = {"success": False, "goal_reached": False, "finished": 0, "outcome": outcome, "reason": "because"}
    return EpisodeResult(episode="e", task="t", seed=0, instruction="t", seconds=seconds, **failed, **nothing)


def result(folder, method="a"):
    return predimem.load_report(folder / "methods" / method)
