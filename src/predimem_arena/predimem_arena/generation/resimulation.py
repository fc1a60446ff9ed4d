"""Plays a generated episode's commands again, to see it between its frames and through any camera."""

from collections.abc import Collection, Iterator

import numpy as np

from predimem.core.errors import InputError
from predimem.core.firmware import unstated_firmware
from predimem.core.hardware import TWIN_ARMS
from predimem.core.units import Array, Image
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import EpisodeInfo, Signals
from predimem.data.exporters.rows import ExportLayout, nearest
from predimem.data.joint_zeros import with_zeros_of
from predimem_arena.generation import task_copies
from predimem_arena.generation.renderer import has_changed, world_of
from predimem_arena.generation.task_copies import is_known
from predimem_arena.sim import rendering
from predimem_arena.snapshot import layout_of
from predimem_arena.tasks.catalogue import get_task

SAME = 1e-3  # m and rad, between the stored state and the one played again


class Resimulation:
    """The exporters' `Simulation`. States are too sparse to interpolate: an item would leave its hand."""

    def made(self, info: EpisodeInfo) -> bool:
        return is_known(info.task) and info.origin is None and info.seed is not None

    def film(self, info: EpisodeInfo, signals: Signals, times: Array, shape: ExportLayout) -> Iterator[list[Image]]:
        if has_changed(info):
            raise InputError(f"the scene of {info.task} has changed since it was generated; generate it again")
        # Two arms' commands are given the world's zeros below. A single Piper's world has that arm's.
        arms = (TWIN_ARMS[1].model_copy(update={"firmware": info.firmware[0]}),) if len(info.firmware) == 1 else ()
        world = world_of(shape.width, shape.height, slip=info.slip, arms=arms)
        poses = layout_of(get_task(info.task).scene).qpos
        world.reset(info.task, info.seed or 0)
        signals = with_zeros_of(unstated_firmware(info.joints), info, signals)
        stored = dict(zip(nearest(signals.times, signals.frame_times).tolist(), signals.states, strict=True))
        for tick, rows in enumerate(np.bincount(nearest(signals.times, times))):
            if tick:
                world.step(signals.commands[tick - 1], signals.times[tick] - signals.times[tick - 1])
            if tick in stored:
                state, now = stored[tick], world.state()
                if state.shape != now.shape or not np.allclose(state[poses], now[poses], rtol=0, atol=SAME):
                    raise InputError(
                        f"played again here, it goes another way from {signals.times[tick]:.1f} s; "
                        "generate it again with this machine and release"
                    )
            if rows:
                yield from [[world.render(camera) for camera in shape.cameras]] * rows


def resimulation_for(episodes: Collection[StoredEpisode], warnings: list[str]) -> Resimulation:
    """For generated episodes, with the files of their tasks where those lie beside them."""
    for name, folder in sorted({(each.info.task, each.path.parent) for each in episodes}):
        task_copies.find(name, folder)
    resimulation, infos = Resimulation(), {each.info.task: each.info for each in episodes}
    foreign = [name for name, info in infos.items() if not resimulation.made(info)]
    warnings += [f"give the file of {name} with --task, to draw a picture for each row" for name in foreign]
    if len(foreign) < len(infos):
        rendering.check_opengl()
    return resimulation
