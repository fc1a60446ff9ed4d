"""How an observation is laid out for a server, and what the server's numbers mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import ConfigDict, Field, PositiveInt

from predimem.core.config import Config, validate
from predimem.core.errors import InputError
from predimem.core.images import resize, shrink
from predimem.core.profile import MAX_IMAGE_SIDE, Profile
from predimem.core.seeds import TrainingSeeds
from predimem.core.units import Array, Image
from predimem.policy.address import Gripper, Layout, OpenpiAddress
from predimem.policy.joint_mapping import JointMapping, Statistics, check_units, pair_joints, unit_conversion
from predimem.policy.openpi_messages import Fields

METADATA_KEY = "predimem"
SIDE = 224  # of openpi's images
ALOHA_CAMERAS = ("cam_high", "cam_left_wrist", "cam_right_wrist")
LIBERO_CAMERAS = ("observation/image", "observation/wrist_image")
LIBERO_STATE = "observation/state"


class Declaration(Config):
    """What a server may say of itself, under `METADATA_KEY`."""

    model_config = ConfigDict(extra="ignore")  # the add-on may be newer than the robot

    version: Literal[1] = 1
    layout: Layout | None = None
    rate: float | None = Field(default=None, ge=1, le=1000)
    gripper: Gripper | None = None
    cameras: tuple[str, ...] = Field(default=(), max_length=8)
    joints: tuple[str, ...] = Field(default=(), max_length=64)
    actions: tuple[str, ...] = Field(default=(), max_length=66)  # the names of an action's values
    sizes: dict[str, tuple[PositiveInt, PositiveInt]] = Field(default_factory=dict)  # a camera's width and height
    state_statistics: Statistics | None = None
    action_statistics: Statistics | None = None
    rtc: bool = False
    seeds: TrainingSeeds = Field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class OpenpiAdapter:
    layout: Layout
    rate: float
    cameras: Mapping[str, str]  # ours, by the server's name
    sizes: Mapping[str, tuple[int, int]]  # by the server's name, where it says
    joints: JointMapping
    rtc: bool

    def request(self, joints: Array, images: Mapping[str, Image], prompt: str) -> Fields:
        if missing := [name for name in self.cameras.values() if name not in images]:
            raise InputError(f"the policy needs the camera {missing[0]}, which the observation lacks")
        state = self.joints.state(joints).astype(np.float32)
        seen = {key: images[name] for key, name in self.cameras.items()}
        seen |= {key: shrink(seen[key], *size) for key, size in self.sizes.items() if key in seen}
        if self.layout == "libero":
            return {LIBERO_STATE: state, **{key: letterbox(image) for key, image in seen.items()}, "prompt": prompt}
        if self.layout == "aloha":
            seen = {key: letterbox(image).transpose(2, 0, 1) for key, image in seen.items()}
        return {"state": state, "images": seen, "prompt": prompt}


def letterbox_rows(width: int, height: int) -> tuple[slice, slice]:
    """Where a picture of this size lies in openpi's padded square."""
    ratio = max(width, height) / SIDE
    rows, columns = max(1, int(height / ratio)), max(1, int(width / ratio))
    top, left = (SIDE - rows) // 2, (SIDE - columns) // 2
    return slice(top, top + rows), slice(left, left + columns)


def letterbox(image: Image) -> Image:
    rows, columns = letterbox_rows(image.shape[1], image.shape[0])
    square = np.zeros((SIDE, SIDE, 3), np.uint8)
    square[rows, columns] = resize(image, columns.stop - columns.start, rows.stop - rows.start)
    return square


def agree(address: OpenpiAddress, metadata: Fields, profile: Profile) -> OpenpiAdapter:
    """Joins the URL's word and the server's. A wrong guess would move the robot wrongly, so none is made."""
    server, options = f"the policy server {address.url}", address.options
    said = validate(Declaration, metadata.get(METADATA_KEY, {}), f"the metadata of {server}")
    for key in ("layout", "rate", "gripper"):
        ours, theirs = getattr(options, key), getattr(said, key)
        if ours and theirs and ours != theirs:
            raise InputError(f"{server} has {key}={theirs}, and its URL says {ours}; take {key} out of the URL")
    layout, rate, gripper = options.layout or said.layout, options.rate or said.rate, options.gripper or said.gripper
    if said.state_statistics:  # which will show whether this is so
        gripper = gripper or "metres"
    if not (layout and rate and gripper):
        lacking = [key for key, value in (("layout", layout), ("rate", rate), ("gripper", gripper)) if not value]
        raise InputError(
            f"{server} does not say its {', '.join(lacking)}; end its URL with "
            "?layout=aloha&rate=50&gripper=open1 for one of openpi's ALOHA models, or with "
            f"?layout=aloha&rate={profile.rates.action:g}&gripper=metres for one trained in this robot's units"
        )
    if layout == "libero" and not options.actions:
        raise InputError(
            f"openpi's LIBERO models give end-effector deltas, and {profile.name} takes joint targets; "
            f"if {server} was trained to give those, add actions=joints to its URL"
        )
    columns = pair_joints(said.joints, said.actions, options.joints, profile, server)
    joints = JointMapping(*unit_conversion(options.angles, gripper, profile), *columns)
    check_units(joints, said.state_statistics, said.action_statistics, profile, server)
    wanted = said.cameras or {"aloha": ALOHA_CAMERAS, "libero": LIBERO_CAMERAS, "piper": profile.camera_names}[layout]
    # openpi masks an ALOHA wrist camera that is absent.
    least = 1 if not said.cameras and layout != "libero" else len(wanted)
    cameras = _pair(wanted, least, options.cameras, profile, server)
    for camera, size in said.sizes.items():
        width, height = (min(side, MAX_IMAGE_SIDE) for side in size)
        if profile.image.width < width or profile.image.height < height or max(size) > 4 * MAX_IMAGE_SIDE:
            raise InputError(
                f"{server} was trained on {size[0]}x{size[1]} pictures from {camera!r:.80}, and the profile "
                f"{profile.name} shrinks them to {profile.image.width}x{profile.image.height}; "
                f"set its image to {{width: {width}, height: {height}}}"
            )
    return OpenpiAdapter(layout, rate, cameras, said.sizes, joints, said.rtc and options.rtc == "on")


def _pair(wanted: Sequence[str], least: int, named: Sequence[str], profile: Profile, server: str) -> dict[str, str]:
    if named and least <= len(named) <= len(wanted):
        return dict(zip(wanted, named, strict=False))
    if not named and set(wanted[:least]) <= set(profile.camera_names):
        return {name: name for name in wanted if name in profile.camera_names}
    raise InputError(
        f"{server} reads the cameras {list(wanted)!r:.300}, and the profile {profile.name} has "
        f"{', '.join(profile.camera_names)}; name one of these for each, in order, with cameras=A,B in the URL"
    )
