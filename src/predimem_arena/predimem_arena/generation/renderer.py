"""Draws a generated episode's frames from its states. `draw` is registered as the default renderer."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial

import numpy as np

from predimem.core.errors import InputError
from predimem.core.profile import ImageSize
from predimem.core.units import Image
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import EpisodeInfo
from predimem_arena.generation import task_copies
from predimem_arena.sim import mujoco_model
from predimem_arena.sim.randomization import draw_randomization
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import layout_of
from predimem_arena.tasks.catalogue import FILES_VARIABLE, get_task
from predimem_arena.world import ArenaWorld

LOOK_SECONDS = 8.0  # so that an episode shows a planner many looks, and most of its windows only one

world_of = cache(ArenaWorld)


def draw(
    episode: StoredEpisode, camera: str, frames: Iterable[int], size: ImageSize, *, perturb: bool = False
) -> Iterator[Image]:
    """With `perturb`, randomised as `--perturb` does, and anew every few seconds."""
    task, states, world = task_of(episode), episode.signals().states, world_of(size.width, size.height)
    if states.shape != (episode.info.frames, layout_of(get_task(task).scene).size) or not np.isfinite(states).all():
        raise InputError(f"the episode {episode.path} is damaged (its frames have no states); generate it again")
    look = lru_cache(maxsize=1)(partial(draw_randomization, get_task(task), episode.info.seed or 0))
    for frame in frames:
        world.restore(task, states[frame])
        # For each picture, since all readers in a process share the world.
        world.randomization = look(int(frame * episode.info.period / LOOK_SECONDS)) if perturb else None
        yield world.render(camera)


def task_of(episode: StoredEpisode) -> str:
    """The name under which `ArenaWorld.restore` takes the episode's states. Raises if they have lost their meaning."""
    info = episode.info
    if not task_copies.find(info.task, episode.path.parent):
        raise InputError(
            f"cannot draw {episode.path} without the file of its task, {info.task!r:.80}; "
            f"copy the folder {task_copies.FOLDER} with the episodes, or name the file in {FILES_VARIABLE}"
        )
    if has_changed(info):
        raise InputError(
            f"cannot draw {episode.path}: the scene of {info.task} has changed since it was generated; "
            "generate it again, or use the release and the task file that made it"
        )
    return info.task


def has_changed(info: EpisodeInfo) -> bool:
    return info.scene not in ("", scene_digest(get_task(info.task).scene))


@cache
def scene_digest(scene: Scene) -> str:
    """Changes with the layout of a state, and with the shapes, colours and joints of the furniture and the items.

    Where things may start, the lights and the cameras are no part of it: a state means the same under any of them.
    """
    built, layout = mujoco_model.build(scene), layout_of(scene)
    names = [*(fixture.name for fixture in scene.fixtures), *scene.items]
    bodies = np.isin(built.body_rootid, [built.body(name).id for name in names])
    geoms = bodies[built.geom_bodyid] & (built.geom_group < mujoco_model.UNSEEN_GROUP)
    joints = bodies[built.jnt_bodyid]
    parts = [
        [layout.size, layout.qpos.start, layout.qpos.stop],
        *(getattr(built, f"geom_{key}")[geoms] for key in ("type", "size", "pos", "quat", "rgba")),
        *(getattr(built, f"jnt_{key}")[joints] for key in ("type", "qposadr", "pos", "axis")),
        built.body_pos[bodies],
    ]
    # In whole numbers, so that no CPU's rounding shows. The offset keeps round sizes away from the ties.
    numbers = [np.floor(np.ravel(part).astype(np.float64) * 1e4 + 0.37).astype(int).tolist() for part in parts]
    return hashlib.sha256(repr((names, numbers)).encode()).hexdigest()[:16]
