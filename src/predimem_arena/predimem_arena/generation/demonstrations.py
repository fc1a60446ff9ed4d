"""Makes one labelled demonstration."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from predimem.core.images import encode_jpeg
from predimem.core.notes import FAILED
from predimem.core.profile import Profile
from predimem.core.settings import MemorySpec, Settings
from predimem.core.units import Array, to_seconds
from predimem.data.episode import episode_bytes
from predimem.data.episode_info import (
    EpisodeInfo,
    FailedRollout,
    Grasp,
    LaterInstruction,
    NoteLabel,
    Signals,
    Span,
    spans_of,
)
from predimem.data.labels.keyframes import label_keyframes
from predimem_arena.experts.grasping.choice import GraspChoice, GraspChooser
from predimem_arena.experts.oracle import NoisyOracle
from predimem_arena.generation.annotations import Annotator
from predimem_arena.generation.execution import SkillExecutor
from predimem_arena.generation.policy_executor import DrivingPolicy, PolicyExecutor
from predimem_arena.generation.renderer import scene_digest, world_of
from predimem_arena.generation.rollout import DemoRollout, roll_out
from predimem_arena.generation.timing import PLANNER_PACES, draw_timing
from predimem_arena.sim import kinematics, robot_mjcf
from predimem_arena.sim.person.labels import with_person
from predimem_arena.snapshot import FACT, QPOS, Snapshot, layout_of
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.world import ArenaWorld

# The chance of a wrong command in each call, for each rollout of a seed. A slip may ruin it, so they get rarer.
SLIPS = (0.03, 0.01, 0.0)
_UNSEEN = 1e-4  # m and rad: a change of state that no picture shows

_annotator = cache(Annotator)


@dataclass(frozen=True)
class Demonstrator:
    profile: Profile
    cameras: tuple[str, ...]
    spec: MemorySpec
    chooser: GraspChooser | None  # without one, the skills grip in their own way
    images: bool = False  # store them
    policy: DrivingPolicy | None = None  # drives in place of the skills
    slip: bool = False  # one grasp in five does

    def make(self, task: str, seeds: Sequence[int]) -> tuple[bytes | None, list[FailedRollout]]:
        """The file of the first rollout that succeeds, if any does, and the rollouts before it."""
        lost: list[FailedRollout] = []
        for seed in seeds:
            failed: list[GraspChoice] = []
            for attempt in range(len(SLIPS)):
                rollout = self.roll(task, seed, attempt, failed)
                if not rollout.failure:
                    return self._file(task, seed, rollout, lost), lost
                lost.append(FailedRollout(seed=seed, reason=rollout.failure))
                failed += [choice for _, choice in rollout.executor.grasps[-1:]]
        return None, lost

    def roll(self, task: str, seed: int, attempt: int, failed: list[GraspChoice]) -> DemoRollout:
        """Nothing is drawn. `failed` are grasps to keep away from."""
        rng, grasp_rng, timing_rng = np.random.default_rng([zlib.crc32(task.encode()), seed, attempt]).spawn(3)
        oracle = NoisyOracle(get_task(task), SLIPS[attempt], rng)
        executor = SkillExecutor(self.chooser, failed, grasp_rng, self.profile.arms)
        if self.policy:
            executor = PolicyExecutor(self.policy, self.profile, grasp_rng)
        settings = Settings(spec=self.spec, planner_latency=rng.uniform(*PLANNER_PACES))
        return roll_out(
            self._world,
            oracle,
            executor,
            profile=self.profile,
            settings=settings,
            task=task,
            seed=seed,
            timing=draw_timing(timing_rng),
        )

    @property
    def _world(self) -> ArenaWorld:
        return world_of(self.profile.image.width, self.profile.image.height, slip=self.slip, arms=self.profile.arms)

    def _file(self, task: str, seed: int, rollout: DemoRollout, lost: list[FailedRollout]) -> bytes:
        found, states = get_task(task), np.array([state.values for state in rollout.frame_states])
        facts = [_annotator().facts(task, values) for values in states]
        signals = Signals(
            times=np.array([to_seconds(tick * self.profile.command_period) for tick in range(len(rollout.joints))]),
            joints=np.array(rollout.joints),
            commands=np.array(rollout.commands),
            frame_times=np.array([to_seconds(state.stamp) for state in rollout.frame_states]),
            facts=np.array([list(row.values()) for row in facts]),
            states=states,
        )
        effects = [(frame, effect) for frame, effect in rollout.effects if frame < len(states)]
        later = spans_of(rollout.instructions)[1:] if found.scene.in_parts else ()
        info = EpisodeInfo(
            task=task,
            seed=seed,
            instruction=found.instruction(int(states[0, FACT])),
            labelled_by="simulator state",
            period=self.spec.period,
            frames=len(facts),
            cameras=self.cameras,
            joints=self.profile.joint_names,
            firmware=self.profile.firmware,
            facts=tuple(facts[0]),
            subtasks=spans_of(rollout.subtasks),
            executed=spans_of(rollout.executed),
            latency=rollout.latency,
            attempts=len(lost) + 1,
            lost=tuple(lost),
            retries=tuple(Span(start=rollout.frame_at(at), subtask=text) for at, text in rollout.executor.retries),
            grasps=tuple(_grasp(rollout.frame_at(at), choice) for at, choice in rollout.executor.grasps),
            scene=scene_digest(found.scene),
            slip=self.slip,
            notes=tuple(NoteLabel(frame=frame, text=text) for frame, effect in effects for text in effect.notes),
            failures=tuple(sorted({frame for frame, effect in effects if effect.status == FAILED})),
            instructions=tuple(LaterInstruction(start=span.start, instruction=span.subtask) for span in later),
            drawn=None if self.images else self.profile.image,
        )
        keyframes = label_keyframes(
            info,
            signals,
            lambda _, frames: self._scene_pictures(task, states, frames),
            cues=_flashes(task, states),
            period=self.spec.period,
        )
        info = info.model_copy(update={"keyframes": tuple(with_person(task, states, keyframes))})
        cameras = self.cameras if self.images else ()
        return episode_bytes(info, signals, {name: [self._jpeg(task, row, name) for row in states] for name in cameras})

    def _jpeg(self, task: str, values: Array, camera: str) -> bytes:
        self._world.restore(task, values)
        return encode_jpeg(self._world.render(camera))

    def _scene_pictures(self, task: str, states: Array, frames: Iterable[int]) -> Iterator[bytes]:
        """A frame is drawn unless it looks like the last one, or `with_person` will label it."""
        scene = get_task(task).scene
        shown = np.arange(states.shape[1]) >= QPOS
        shown[list(layout_of(scene).speeds.values())] = False
        last, picture = None, b""
        for state in states[list(frames)]:
            if last is None or (
                np.abs(state - last)[shown].max() > _UNSEEN and not Snapshot(scene, state).person_at_work
            ):
                last, picture = state, self._jpeg(task, state, robot_mjcf.CAMERAS[0])
            yield picture


def _flashes(task: str, states: Array) -> list[int]:
    """The frames at which a lamp lights up. The rule for change in the scene would miss one while an arm moves."""
    lamps = states[:, list(layout_of(get_task(task).scene).lamps.values())]
    return [int(frame) + 1 for frame in np.flatnonzero((np.diff(lamps, axis=0) > 0).any(axis=1))]


def _grasp(frame: int, choice: GraspChoice) -> Grasp:
    position, closing, approach = np.round([choice.position, *choice.rotation.T[1:]], 5).tolist()
    return Grasp(
        frame=frame,
        item=choice.item,
        arm=kinematics.ARMS[choice.arm],
        position=position,
        approach=approach,
        closing=closing,
        width=round(choice.width, 5),
        proposed=choice.proposed,
    )
