"""What the planner needs from an openpi client's request. The policy gets the request itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from predimem.core.errors import InputError
from predimem.core.profile import ImageSize
from predimem.core.units import Array, Image
from predimem.policy.layouts import LIBERO_CAMERAS, LIBERO_STATE, SIDE, letterbox_rows
from predimem.policy.openpi_messages import Fields, numbers, summary
from predimem.runtime.inputs import read_picture, read_prompt, read_stopped, read_time, scalar

OWN_KEYS = ("episode_id", "time", "stopped", "go_on", "plan_only")  # ours, which the policy is not sent
MAX_STATE = 64
MAX_ID_LENGTH = 200


@dataclass(frozen=True, eq=False)
class ClientRequest:
    prompt: str
    episode_id: str | None
    time: float | None  # seconds, on any clock of the client's
    state: Array
    images: Mapping[str, Image]  # by the planner's names
    libero: bool
    stopped: bool = False  # the client holds the robot
    go_on: bool = False  # the operator has answered the question
    plan_only: bool = False  # the client runs its own policy, and sends no state


def read_request(
    fields: Fields, cameras: Sequence[str], size: ImageSize, default_prompt: str, reader: str = "planner"
) -> ClientRequest:
    """`size` is the shape of the robot's pictures, by which a client's padding is known."""
    libero = LIBERO_CAMERAS[0] in fields
    if libero:
        given = dict(zip(cameras, (fields[key] for key in LIBERO_CAMERAS if key in fields), strict=False))
    elif not isinstance(given := fields.get("images"), dict):  # type: ignore[assignment]
        raise InputError(f"a request needs `images` (ALOHA's layout) or `{LIBERO_CAMERAS[0]}` (LIBERO's)")
    if missing := [name for name in cameras if name not in given]:
        raise InputError(
            f"the {reader} was trained on the camera {missing[0]}, and the request has {list(given)!r:.200}"
        )
    key = LIBERO_STATE if libero else "state"
    plan_only, state = read_stopped(fields.get("plan_only", False), "plan_only"), numbers(fields.get(key))
    if plan_only:
        if fields.get("episode_id") is None:
            raise InputError("a request with `plan_only` needs an `episode_id`")
        state = np.empty(0)
    elif state is None or state.ndim != 1 or not 0 < len(state) <= MAX_STATE or not np.isfinite(state).all():
        raise InputError(f"`{key}` must be 1 to {MAX_STATE} finite numbers, and is {summary(fields.get(key))}")
    images = {name: _without_padding(read_picture(given[name], name), size) for name in cameras}
    return ClientRequest(
        read_prompt(fields.get("prompt"), default_prompt),
        _episode_id(scalar(fields.get("episode_id"))),
        read_time(fields.get("time")),
        state.astype(np.float64),
        images,
        libero,
        read_stopped(fields.get("stopped", False)),
        read_stopped(fields.get("go_on", False), "go_on"),
        plan_only,
    )


def _episode_id(value: object) -> str | None:
    if value is not None and not (isinstance(value, str | bytes | int | float) and len(str(value)) <= MAX_ID_LENGTH):
        raise InputError(f"`episode_id` must be a number, or text of up to {MAX_ID_LENGTH} characters")
    return None if value is None else str(value)


def _without_padding(image: Image, size: ImageSize) -> Image:
    """openpi's clients pad their pictures to a square, and the planner was not trained on black bars."""
    if image.shape[:2] != (SIDE, SIDE):
        return image
    inside = image[letterbox_rows(size.width, size.height)]
    return np.ascontiguousarray(inside) if np.count_nonzero(inside) == np.count_nonzero(image) else image
