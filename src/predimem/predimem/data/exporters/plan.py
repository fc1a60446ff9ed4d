"""Decides, without reading a picture, which rows a policy's export will have."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from predimem.core.config import Config, read_json
from predimem.core.errors import InputError
from predimem.core.messages import MAX_SUBTASK_LENGTH
from predimem.core.profile import Profile, load_profile
from predimem.core.units import Array, Image
from predimem.data.checks.tracking import command_fault
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import EpisodeInfo, Signals, Span
from predimem.data.exporters import rows
from predimem.data.exporters.rows import ExportLayout, Piece
from predimem.data.exporters.sources import ExportLog, Prompt, commonest
from predimem.data.importers.source import BASE_JOINTS

PARKED = 0.02  # m/s and rad/s: a standing base's odometry stays below this
NO_JOINTS = "it has no joints, so it can teach a planner but no policy"


class Simulation(Protocol):
    """Can show a generated episode at any moment, and not only at its few frames."""

    def made(self, info: EpisodeInfo) -> bool: ...

    def film(self, info: EpisodeInfo, signals: Signals, times: Array, shape: ExportLayout) -> Iterator[list[Image]]:
        """A picture from each of the shape's cameras, for each time."""


@dataclass(frozen=True)
class PolicyOptions:
    prompt: Prompt = "subtask"
    profile: Profile | None = None
    cameras: tuple[str, ...] = ()  # all that the episodes have, if empty
    simulation: Simulation | None = None
    language: bool = False

    def filmed(self, info: EpisodeInfo) -> bool:
        return bool(self.profile and self.simulation and self.simulation.made(info))

    def cameras_of(self, info: EpisodeInfo) -> tuple[str, ...]:
        return self.profile.camera_names if self.profile and self.filmed(info) else info.cameras


@dataclass(frozen=True)
class PlannedEpisode:
    name: str
    episode: StoredEpisode
    pieces: list[Piece]
    prompts: list[Span]
    notes: list[str]


def arm_joints(info: EpisodeInfo) -> tuple[str, ...]:
    return info.joints[: -len(BASE_JOINTS)] if info.joints[-len(BASE_JOINTS) :] == BASE_JOINTS else info.joints


class _Generated(Config, extra="ignore"):
    """What an export reads of `dataset.json`."""

    version: Literal[1] = 1
    profile: Profile


def profile_of(
    data: Path, episodes: Mapping[str, StoredEpisode], known: Mapping[str, Path], default: str
) -> Profile | None:
    """That of most episodes, or None for a robot that has no profile, such as a benchmark's."""

    def robot(episode: StoredEpisode) -> tuple[str | None, tuple[str, ...]]:
        return episode.info.origin.robot if episode.info.origin else None, arm_joints(episode.info)

    name, joints = commonest(map(robot, episodes.values()))
    first = next(episode for episode in episodes.values() if robot(episode) == (name, joints))
    if name is None:
        job = first.path.with_name("dataset.json")
        generated = read_json(_Generated, job, "the file").profile if job.is_file() else None
        found = generated or load_profile(known[default])
        return found if found.joint_names == joints else None
    if not name:
        return None
    # People edit a copy of a shipped profile, and keep its name.
    shipped = load_profile(known[name]) if name in known else None
    if not shipped or shipped.joint_names != joints or first.info.image not in (None, shipped.image):
        raise InputError(f"{data} was recorded with a profile of your own, {name!r:.80}; give its file with --profile")
    return shipped


def plan(
    episodes: Mapping[str, StoredEpisode], options: PolicyOptions, log: ExportLog
) -> tuple[ExportLayout, list[PlannedEpisode]]:
    log.skipped |= {name: NO_JOINTS for name, episode in episodes.items() if not episode.info.joints}
    episodes = {name: episode for name, episode in episodes.items() if episode.info.joints}
    log.require_some(len(episodes))
    shape, planned, driven = _shape(list(episodes.values()), options), [], False
    for name, episode in episodes.items():
        info = episode.info
        try:
            _check(info, shape, options)
            prompts, signals = rows.prompt_spans(info, options.prompt), episode.signals()
            rows.check_signals(info, signals)
            if shape.benchmark:
                rows.check_panda_states(info, signals.states)
            if fault := command_fault(info, signals):
                raise InputError(fault)
            pieces, notes = rows.cut(info, signals, shape)
        except InputError as error:
            log.skipped[name] = str(error)
            continue
        planned.append(PlannedEpisode(name, episode, pieces, prompts, notes))
        driven |= bool((np.abs(signals.commands[:, len(shape.joints) :]) > PARKED).any())
    log.require_some(len(planned))
    # `motion` takes the base's values only from a profile that has one, so a parked base must not cost the arms.
    with_base = any(len(each.episode.info.joints) > len(shape.joints) for each in planned)
    if with_base and (driven or not options.profile or options.profile.base):
        shape = replace(shape, base=BASE_JOINTS)
    elif with_base:
        log.warnings.append(f"the base never moves, and the profile {shape.robot} has none, so it is left out")
    log.warnings += _remarks([each.episode.info for each in planned], shape, options)
    return replace(shape, language=options.language), planned


def _shape(episodes: Sequence[StoredEpisode], options: PolicyOptions) -> ExportLayout:
    infos, profile = [episode.info for episode in episodes], options.profile
    joints = profile.joint_names if profile else commonest(map(arm_joints, infos))
    alike = [info for info in infos if arm_joints(info) == joints] or infos
    cameras = options.cameras or commonest(map(options.cameras_of, alike))
    if profile:
        if profile.rates.action % 1:
            raise InputError(f"LeRobot needs a whole frame rate; round rates.action in the profile {profile.name}")
        size = profile.image
        return ExportLayout(profile.name, int(profile.rates.action), cameras, size.width, size.height, joints, (), True)
    width, height = _stored_size([episode for episode in episodes if arm_joints(episode.info) == joints])
    shape = ExportLayout("", commonest(map(_rate, alike)), cameras, width, height, joints, (), False)
    return replace(shape, robot=rows.PANDA, benchmark=True) if commonest(map(rows.is_panda, alike)) else shape


def _rate(info: EpisodeInfo) -> int:
    return max(1, round(1 / info.period))


def _stored_size(episodes: Sequence[StoredEpisode]) -> tuple[int, int]:
    for episode in episodes:
        try:
            (image,) = episode.images(episode.info.cameras[0], [0])
        except InputError:
            continue  # it is named when its video is made
        return image.shape[1], image.shape[0]
    raise InputError(f"the pictures of {episodes[0].path} and of all like it are damaged; import them again")


def _check(info: EpisodeInfo, shape: ExportLayout, options: PolicyOptions) -> None:
    if arm_joints(info) != shape.joints:
        whose = f"those of the profile {shape.robot}" if options.profile else "the other episodes'"
        raise InputError(f"its joints, {', '.join(info.joints):.80}, are not {whose}; export one robot at a time")
    present = options.cameras_of(info)
    if missing := [name for name in shape.cameras if name not in present]:
        raise InputError(f"it has no camera {missing[0]}; choose --camera from {', '.join(present)}")
    if not shape.resampled and _rate(info) != shape.fps:
        raise InputError(f"it has {_rate(info)} frames a second, and the others {shape.fps}; export it by itself")


def _remarks(infos: Sequence[EpisodeInfo], shape: ExportLayout, options: PolicyOptions) -> Iterator[str]:
    for rate, count in Counter(_rate(info) for info in infos if not options.filmed(info)).items():
        if rate < shape.fps:
            yield (
                f"in {count} of the episodes there are {rate} pictures a second for {shape.fps} rows, "
                f"so pictures are repeated, up to {500 / rate:.0f} ms from their rows"
            )
    if shape.base and options.profile and not options.profile.base:
        yield f"the base moves, so actions have its two values; add `base` to the profile {shape.robot} to run them"
    if shape.base and (lacking := sum(len(info.joints) == len(shape.joints) for info in infos)):
        yield f"in {lacking} of the episodes there is no base, so it is written as parked"
    if options.prompt == "instruction" and any(len(info.instruction) > MAX_SUBTASK_LENGTH for info in infos):
        yield f"instructions are cut to {MAX_SUBTASK_LENGTH} characters, as `--planner none` cuts them"
    if options.prompt == "subtask" and any(info.executed for info in infos):
        yield "generated arms dawdle and go astray on purpose; --prompt executed gives each row what they were doing"
