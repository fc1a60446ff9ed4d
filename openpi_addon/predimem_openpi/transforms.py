"""Between a Piper's observations and pi0.5's. Training and serving share these.

Values stay in SI units, grippers in metres. Nothing like ALOHA's `adapt_to_pi` is applied: it would negate two joints
of each arm, and put the grippers through Trossen's linkage.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from predimem_openpi.run import SLOTS, Run


@dataclass(frozen=True)
class PiperInputs:
    """Takes `state`, `images` by camera name, `prompt` and perhaps `actions`."""

    run: Run

    def __call__(self, data: dict[str, Any]) -> dict[str, Any]:
        state = np.asarray(data["state"], np.float32)
        if state.shape != (self.run.state_size,):
            raise ValueError(f"the state has shape {state.shape}, and the model was trained on {self.run.state_size}")
        if missing := [name for name in self.run.cameras if name not in data["images"]]:
            raise ValueError(f"the model was trained with the camera {missing[0]}, which the request lacks")
        seen = {slot: _pixels(data["images"][name]) for slot, name in zip(SLOTS, self.run.cameras, strict=False)}
        inputs = {
            "state": state,
            "image": {slot: seen.get(slot, np.zeros_like(seen[SLOTS[0]])) for slot in SLOTS},
            "image_mask": {slot: np.bool_(slot in seen) for slot in SLOTS},
            "prompt": data["prompt"],
        }
        if "actions" in data:
            inputs["actions"] = np.asarray(data["actions"], np.float32).copy()  # the next transform writes to it
        return inputs


@dataclass(frozen=True)
class PiperOutputs:
    """Drops the model's padding, and keeps the base's values."""

    run: Run

    def __call__(self, data: dict[str, Any]) -> dict[str, Any]:
        return {"actions": np.asarray(data["actions"][..., : self.run.action_size], np.float32)}


def relative_values(run: Run) -> tuple[bool, ...]:
    """Arm joints are learned relative to the state at the chunk's start. Grippers and the base are absolute."""
    if run.robot == "panda":
        return ()  # its actions are steps already
    return ((True,) * 6 + (False,)) * run.arms


def _pixels(image: Any) -> np.ndarray:
    """LeRobot gives channels first, from 0 to 1. The robot sends channels last, as bytes."""
    image = np.asarray(image)
    if image.dtype.kind == "f":
        image = np.rint(image * 255).astype(np.uint8)
    if image.ndim != 3 or 3 not in (image.shape[0], image.shape[2]) or image.dtype != np.uint8:
        raise ValueError(f"an image must be RGB bytes, and is {image.dtype} of shape {image.shape}")
    return image if image.shape[2] == 3 else image.transpose(1, 2, 0)
