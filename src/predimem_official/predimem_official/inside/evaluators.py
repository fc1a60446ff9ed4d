"""Upstream's own episode loops. They settle the scene, judge the stages and end the episode, so no rule is ours."""

from __future__ import annotations

import abc
import contextlib
import importlib
import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from .scenes import RefusalError

SETTLING = 10  # steps
RUN_OUT = 60  # steps after the score has become final
AFTER_GOAL, POUR_WATCH = 200, 30  # steps, in the later evaluator
# The paper's runner imports these for its own models, which are not run here.
_UNUSED = ("torch", "transformers", "peft", "tyro", "websockets", "openpi_client")


class Verdict(NamedTuple):
    percent: float
    done: dict[str, bool]
    success: bool
    violation: str = ""


class Run(NamedTuple):
    task: int
    stages: list[Any]
    steps: int
    chunk: int
    side: int  # of the images that the policy is given
    act: Callable[[dict[str, Any]], Any]  # from an openpi request to actions
    whole: bool  # it goes on although the score is final


class Evaluator(abc.ABC):
    common: Any

    def scene(self, task: int) -> Path:
        try:
            return Path(self.common._resolve_bddl_path(task))
        except FileNotFoundError:
            raise RefusalError(f"the checkout has no scene for task {task}; restore its bddl folders") from None

    def prompt(self, task: int) -> str:
        """For a policy with no planner; empty if that is the task's description."""
        return ""

    def counts(self, task: int, stage: str, stages: list[str]) -> bool:
        return True

    @abc.abstractmethod
    def stages(self, task: int) -> list[Any]: ...

    @abc.abstractmethod
    def request(self, observation: dict[str, Any], side: int) -> dict[str, Any]:
        """What a policy is shown of the environment's observation."""

    @abc.abstractmethod
    def play(self, env: Any, run: Run) -> Verdict: ...


class Paper(Evaluator):
    """The reference runner, with a planner that never answers."""

    def __init__(self, root: Path) -> None:
        benchmark = root / "evaluation_benchmark"
        runtime = benchmark / "openpi_minimal_runtime"
        sys.path.insert(0, str(runtime))
        os.environ.update(dict.fromkeys(("OUT_ROOT", "VIDEO_DIR", "SUMMARY_JSON", "SUMMARY_TSV"), "unused"))
        os.environ["OPENPI_ROOT"] = str(root / "third_party" / "openpi_minimal")
        os.environ["TARGET_LIBERO_PATH"] = str(benchmark / "libero_fork" / "libero")
        with _placeholders():
            _load(runtime / "retry_tasks2_26_stage_from_anygrasp.py")
            self._runner = _load(benchmark / "reference_evaluation/tasks2_26_vlm5_reference/eval_tasks2_26_vlm_vla.py")
        self.common = self._runner.ec

    def stages(self, task: int) -> list[Any]:
        return list(self._runner._task_specs(task))

    def request(self, observation: dict[str, Any], side: int) -> dict[str, Any]:
        return dict(self._runner.obs_to_pi_element(observation, resize_size=side))

    def play(self, env: Any, run: Run) -> Verdict:
        options = self._runner.BaseArgs()
        options.async_vlm, options.vlm_match_vla_preprocess, options.vlm_use_wrist = False, True, False
        options.resize_size, options.replan_steps = run.side, run.chunk
        options.num_steps_wait, options.max_steps, options.n_recent = SETTLING, run.steps, 1
        goal = self.common._build_goal_monitor_dict(self.scene(run.task))
        check = self._runner._goal_override_check(run.task)
        if not run.whole:
            check = _until_final(check or (lambda env, _: goal and self.common.check_goal_success(env, goal)))
        percent, done, success, *_ = _call(
            self._runner.run_episode_async_stateful,
            env=env,
            client=SimpleNamespace(infer=lambda request: {"actions": run.act(request)}),
            planner=SimpleNamespace(infer_sync=lambda *_, **__: "", default_subtask_prompt=""),
            args=options,
            stage_specs=run.stages,
            goal_monitor_dict=goal,
            goal_check_override=check,
            vlm_camera_pose=None,
            logger=logging.getLogger("episode"),
        )
        return Verdict(percent, done, bool(success))


class Leaderboard(Evaluator):
    """The later evaluator, for any model."""

    def __init__(self, root: Path) -> None:
        sys.path.insert(0, str(root / "evaluation_benchmark" / "scripts"))
        self._runner = importlib.import_module("eval_tasks2_26")
        self.common = self._runner.ec

    def prompt(self, task: int) -> str:
        return str(self.common.get_prompt(f"task{task}", self.scene(task).stem))

    def counts(self, task: int, stage: str, stages: list[str]) -> bool:
        return bool(self._runner._stage_score_pct(task, {name: name == stage for name in stages}))

    def stages(self, task: int) -> list[Any]:
        return list(self._runner._task_specs(task))

    def request(self, observation: dict[str, Any], side: int) -> dict[str, Any]:
        return dict(self._runner.build_eval26_policy_input(raw_obs=observation, prompt="", resize_size=side)[0])

    def play(self, env: Any, run: Run) -> Verdict:
        pours = self._runner._is_counting_pour_task(run.task)
        percent, done, _, found, *_ = _call(
            self._runner.run_episode_with_stateful_stages,
            task_id=run.task,
            env=env,
            adapter=SimpleNamespace(infer_actions=lambda obs, **_: run.act(obs), reset=lambda: None),
            prompt="",
            resize_size=run.side,
            replan_steps=run.chunk,
            num_steps_wait=SETTLING,
            max_steps=run.steps,
            post_goal_steps=AFTER_GOAL,
            stage_specs=run.stages,
            goal_monitor_dict={} if pours else self.common._build_goal_monitor_dict(self.scene(run.task)),
            goal_check_override=self._runner._goal_override_check(run.task),
            fail_on_extra_pour=True,
            extra_pour_monitor_steps=POUR_WATCH,
        )
        violation = "a pour too many" if found.get("extra_pour_detected") else ""
        return Verdict(percent, done, bool(found["stage_success"]), violation)


EVALUATORS: dict[str, Callable[[Path], Evaluator]] = {"paper": Paper, "leaderboard": Leaderboard}


def _until_final(check: Callable[[Any, dict[str, bool]], Any]) -> Callable[[Any, dict[str, bool]], bool]:
    """The paper's loop takes back neither a stage nor the goal, so once it has awarded them all, no step matters."""
    reached, final_for = False, 0

    def checked(env: Any, done: dict[str, bool]) -> bool:
        nonlocal reached, final_for
        final_for += reached and all(done.values())
        if final_for >= RUN_OUT:
            raise StopIteration  # as that loop ends itself
        reached = reached or bool(check(env, done))
        return reached

    return checked


def _call(loop: Callable[..., Any], **given: Any) -> Any:
    signature = inspect.signature(loop)
    try:
        signature.bind(**given)
    except TypeError as error:
        raise RefusalError(
            f"the checkout's {loop.__name__} is not the one that PrediMem knows ({error}); "
            "use a commit that docs/official.md names, or upstream's evaluator with the adapter"
        ) from None
    return loop(**given)


def _load(path: Path) -> Any:
    """Not by import: compiled here, it inherits this file's lazy annotations, without which it needs Python 3.10."""
    module = sys.modules[path.stem] = ModuleType(path.stem)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), str(path), "exec"), module.__dict__)  # noqa: S102
    return module


class _Placeholder(ModuleType):
    """A module that has every class. It is also the finder and the loader of such modules."""

    def __getattr__(self, name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Anything

    @classmethod
    def find_spec(cls, name: str, *_: object) -> ModuleSpec | None:
        loader: Any = cls
        return ModuleSpec(name, loader, is_package=True) if name.partition(".")[0] in _UNUSED else None

    @classmethod
    def create_module(cls, spec: ModuleSpec) -> ModuleType:
        return cls(spec.name)

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        pass


class _Nested(type):
    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls


class _Anything(metaclass=_Nested):
    pass


@contextlib.contextmanager
def _placeholders() -> Iterator[None]:
    finder: Any = _Placeholder
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        for name in [name for name, module in sys.modules.items() if isinstance(module, _Placeholder)]:
            del sys.modules[name]
