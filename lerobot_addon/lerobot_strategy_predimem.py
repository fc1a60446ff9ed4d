"""`lerobot-rollout --strategy.type=predimem`: PrediMem's planner and memory name the policy's task."""

import contextlib
import logging
import os
import threading
import time
from dataclasses import dataclass

from lerobot.processor import TransitionKey
from lerobot.rollout import RolloutContext, RolloutStrategyConfig
from lerobot.rollout.strategies import BaseStrategy, send_next_action
from lerobot.utils.cycle_timer import CycleTimer
from predimem_lerobot.planner_client import DONE, WATCH, PlannerClient, PlannerError

_log = logging.getLogger(__name__)


@RolloutStrategyConfig.register_subclass("predimem")
@dataclass
class PrediMemStrategyConfig(RolloutStrategyConfig):
    # Where `predimem serve` listens.
    url: str = "ws://127.0.0.1:8000"


class PrediMemStrategy(BaseStrategy):
    """Runs one episode of `--task`. The robot holds on `watch`, on a question, and while the subtask is stale."""

    def run(self, ctx: RolloutContext) -> None:
        cfg, robot = ctx.runtime.cfg, ctx.hardware.robot_wrapper
        self._sent: dict[str, float] = {}
        with contextlib.suppress(ValueError):  # the robot has no hold of its own
            robot.configure_hold()
        timer = CycleTimer(cfg.fps, self._require_interpolator().multiplier, records_data=False)
        try:
            if not cfg.task.strip() or cfg.planner:
                raise PlannerError("give the whole task's instruction as --task, and no --planner options")
            with contextlib.closing(PlannerClient(self.config.url, cfg.task)) as planner:
                present = [name for name, kind in robot.observation_features.items() if isinstance(kind, tuple)]
                if missing := [name for name in planner.cameras if name not in present]:
                    raise PlannerError(f"the planner reads the camera {missing[0]}, and the robot has {present}")
                threading.Thread(target=_hear_operator, args=(planner,), daemon=True).start()
                try:
                    self._control(ctx, planner, timer)
                finally:
                    self._require_engine().pause()
                    if robot.hardware_failure is None:
                        self._hold(ctx)
                    timer.log_run_summary()
        except PlannerError as error:
            raise SystemExit(f"error: {error}") from None

    def _control(self, ctx: RolloutContext, planner: PlannerClient, timer: CycleTimer) -> None:
        cfg, engine, interpolator = ctx.runtime.cfg, self._require_engine(), self._require_interpolator()
        began, standing = time.monotonic(), ""
        engine.resume()  # a compiled policy warms up only while it runs
        while not (ctx.runtime.shutdown_event.is_set() or 0 < cfg.duration <= time.monotonic() - began):
            self._tick(timer, new_cycle=interpolator.needs_new_action())
            with timer.section("observe"):
                raw = ctx.hardware.robot_wrapper.get_observation()
                seen = self._process_observation_and_notify(ctx.processors, raw)
            if self._handle_warmup(cfg.use_torch_compile, timer):
                continue
            subtask = planner.step(raw, time.monotonic())
            if subtask == DONE:
                _log.info("PrediMem: the task is done")
                return
            if subtask != standing:
                # A new task drops what was predicted for the last, also if the same subtask goes on after a hold.
                if subtask == WATCH:
                    engine.pause()
                engine.set_task(subtask)
                if standing == WATCH:
                    engine.resume()
                standing, step = subtask, None
            if subtask == WATCH and not engine.failed:
                self._hold(ctx)
            elif step := send_next_action(seen, raw, ctx, interpolator, timer):
                self._sent = step[TransitionKey.ACTION]
            self._log_telemetry(seen, step, ctx.runtime)
            timer.wait()

    def _hold(self, ctx: RolloutContext) -> None:
        """Where the robot has no hold, a servo keeps its last target by itself, but a base must be told to stop."""
        self.hold_control_state(ctx.hardware)
        robot = ctx.hardware.robot_wrapper
        if not robot.supports_hold and any(key.endswith(".vel") for key in self._sent):
            robot.send_action({key: 0.0 if key.endswith(".vel") else value for key, value in self._sent.items()})


def _hear_operator(planner: PlannerClient) -> None:
    # Not `sys.stdin`, whose lock a daemon thread would hold when Python exits.
    with contextlib.suppress(OSError):
        while os.read(0, 1024):
            planner.go_on()
