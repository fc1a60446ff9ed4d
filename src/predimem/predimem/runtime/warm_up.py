"""A first call on blank inputs, before the robot may be armed: it pays for compiling, and shows a wrong shape."""

import contextlib
from collections.abc import Callable, Collection

import numpy as np

from predimem.core.errors import AnswerError, InputError
from predimem.core.messages import ActionChunk, Frame, Observation
from predimem.core.profile import Profile
from predimem.core.protocols import Planner, Policy, PolicyRequest, Query, StateReader
from predimem.core.settings import MemorySpec
from predimem.core.units import Image
from predimem.motion.chunks import find_fault

_TEXT = "pick up the object"


def warm_up_planner(planner: Planner, profile: Profile, spec: MemorySpec) -> None:
    if isinstance(planner, StateReader):
        return
    frames = [Frame("", 0, number, _blank(profile, profile.camera_names)) for number in range(spec.window)]
    with contextlib.suppress(AnswerError):  # nothing sensible can be said of blank frames
        planner.plan(Query(_TEXT, [], frames))
    planner.reset()


def warm_up_policy(
    policy: Policy, profile: Profile, cameras: Collection[str] | None, judge: Callable[[ActionChunk], str] | None = None
) -> tuple[int, ...]:
    """Returns its chunk's shape. Raises `InputError` if that does not fit the robot, as any `judge` has it."""
    if isinstance(policy, StateReader):
        return ()
    joints = (profile.limit("min") + profile.limit("max")) / 2
    observation = Observation("", 0, joints, _blank(profile, profile.camera_names if cameras is None else cameras))
    text = getattr(policy, "example", _TEXT)  # a policy may refuse words that it does not know
    actions = np.asarray(policy.act(PolicyRequest(observation, text, profile.action_period, 0)), np.float64)
    policy.reset()
    # Only the shape is judged: what a policy makes of blank images says little of its units.
    chunk = ActionChunk("", 0, profile.action_period, actions, text)
    if fault := judge(chunk) if judge else find_fault(chunk, profile, values=False):
        raise InputError(f"{fault}; use a policy that was trained for the profile {profile.name}")
    return actions.shape


def _blank(profile: Profile, cameras: Collection[str]) -> dict[str, Image]:
    return {name: np.full((profile.image.height, profile.image.width, 3), 128, np.uint8) for name in cameras}
