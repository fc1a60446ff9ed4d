"""What a person may say about a source, where the source does not say it."""

from typing import Literal

from pydantic import Field, model_validator

from predimem.core.config import Config
from predimem.core.profile import Profile


class ImportOptions(Config):
    profile: Profile | None = None
    task: str = Field(default="", max_length=200)
    instruction: str = Field(default="", max_length=2000)
    instructions: dict[str, str] = Field(default_factory=dict)  # of RoboMemArena's tasks, from its checkout
    cameras: tuple[str, ...] = ()  # those to keep; all if empty
    fps: float | None = Field(default=None, ge=1, le=240)  # of HDF5, which stores no times
    colours: Literal["auto", "keep", "swap"] = "auto"
    # The source's values for a closed and for an open gripper.
    gripper: tuple[float, float] | None = None
    gripper_command: tuple[float, float] | None = None
    degrees: bool = False
    normalised: bool = False  # joints go from -100 to 100 over their range, and grippers from 0 to 100
    next_state: bool = False  # stands in for the commands
    base: Literal["auto", "keep", "drop"] = "auto"
    lossless: bool = False

    @model_validator(mode="after")
    def _grippers_move(self) -> "ImportOptions":
        if any(ends and ends[0] == ends[1] for ends in (self.gripper, self.gripper_command)):
            raise ValueError("a gripper's closed and open values must differ")
        return self

    @model_validator(mode="after")
    def _one_unit(self) -> "ImportOptions":
        if self.normalised and self.degrees:
            raise ValueError("give --degrees or --normalised, not both")
        if self.normalised and not self.profile:
            raise ValueError("--normalised needs each joint's range; give --profile")
        return self
