"""A run's folder: what its data was, its norm stats, and its checkpoints."""

import contextlib
import os
from pathlib import Path
from typing import Any, Literal

import pydantic

MANIFEST = "predimem.json"
STATE, ACTION, IMAGES = "observation.state", "action", "observation.images."
ARM = 7  # six joints and a gripper
BASE = 2  # forward and turning speed
SLOTS = ("base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb")
USUAL_CAMERAS = ("cam_high", "cam_left_wrist", "cam_right_wrist")
# RoboMemArena's Panda: the state is the hand's pose and two fingers, and an action a step of the hand and a grip.
PANDA_SIZES = (8, 7)
PANDA_CAMERAS = ("agentview", "eye_in_hand")
PANDA_IMAGES, PANDA_STATE = ("observation/image", "observation/wrist_image"), "observation/state"

Model = Literal["pi05", "pi05_lora", "debug"]
Seeds = dict[str, tuple[tuple[int, int], ...]]  # for each task, the first and the last seed of each run


class InputError(Exception):
    """One line with the cause and the remedy."""


class Run(pydantic.BaseModel, frozen=True, extra="forbid"):
    """`predimem.json`: all that serving needs besides a checkpoint."""

    version: Literal[1] = 1
    model: Model
    rate: float = pydantic.Field(ge=1, le=1000)
    cameras: tuple[str, ...] = pydantic.Field(min_length=1, max_length=len(SLOTS))  # in the order of `SLOTS`
    joints: tuple[str, ...]  # empty if the data set names none
    arms: Literal[1, 2]
    base: bool
    robot: Literal["piper", "panda"] = "piper"
    seeds: Seeds = {}  # of all that it has been trained on

    @property
    def state_size(self) -> int:
        return PANDA_SIZES[0] if self.robot == "panda" else ARM * self.arms

    @property
    def action_size(self) -> int:
        return ARM * self.arms + BASE * self.base

    def metadata(self, *, rtc: bool) -> dict[str, Any]:
        """What the server tells PrediMem's client, so that its URL needs no options."""
        told = self.model_dump(mode="json", include={"rate", "seeds"})
        if self.robot == "panda":
            return {"predimem": {"version": 1, "layout": "libero", "gripper": "signed", "rtc": False, **told}}
        told |= self.model_dump(mode="json", include={"cameras", "joints"})
        return {"predimem": {"version": 1, "layout": "piper", "gripper": "metres", "rtc": rtc, **told}}


RELEASED = Run(model="pi05", rate=20, cameras=PANDA_CAMERAS, joints=(), arms=1, base=False, robot="panda")


class _Seeds(pydantic.BaseModel):
    version: Literal[1] = 1
    seeds: Seeds


class _Feature(pydantic.BaseModel):
    shape: tuple[int, ...]
    names: Any = None


class _Info(pydantic.BaseModel):
    codebase_version: str
    robot_type: str | None = None
    fps: float = pydantic.Field(ge=1, le=1000)
    features: dict[str, _Feature]


def describe_dataset(data: Path, model: Model, cameras: tuple[str, ...] = ()) -> Run:
    info = _read(_Info, data / "meta" / "info.json", "give the folder of a LeRobot v2.1 data set")
    if info.codebase_version != "v2.1":
        raise InputError(f"{data} is LeRobot {info.codebase_version}, and openpi reads only v2.1; export it as that")
    state, action = (info.features[key].shape if key in info.features else None for key in (STATE, ACTION))
    present = [key.removeprefix(IMAGES) for key in info.features if key.startswith(IMAGES)]
    listed = data / "meta" / "seeds.json"
    seeds = _read(_Seeds, listed, "export the data set again").seeds if listed.exists() else {}
    if info.robot_type == "panda" and (state, action) == tuple((size,) for size in PANDA_SIZES):
        cameras = cameras or PANDA_CAMERAS
        if len(cameras) != len(PANDA_CAMERAS) or not set(cameras) <= set(present):
            raise InputError(f"{data} has the cameras {present}; a Panda needs the main one, then the wrist's")
        return RELEASED.model_copy(update={"model": model, "rate": info.fps, "cameras": cameras, "seeds": seeds})
    if state not in ((ARM,), (2 * ARM,)) or action not in (state, (state[0] + BASE,)):
        raise InputError(
            f"{data} has {STATE} of shape {state} and {ACTION} of shape {action}; "
            f"each needs {ARM} values for an arm, and {ACTION} may add {BASE} for the base"
        )
    if not cameras and set(USUAL_CAMERAS) <= set(present):
        cameras = USUAL_CAMERAS
    elif not cameras and len(present) == 1:
        cameras = tuple(present)
    if not 0 < len(cameras) <= len(SLOTS) or not set(cameras) <= set(present):
        raise InputError(f"{data} has the cameras {present}; give --cameras with the main one, then up to two wrists")
    names = info.features[STATE].names
    named = isinstance(names, list) and len(names) == state[0] and all(isinstance(name, str) for name in names)
    return Run(
        model=model,
        rate=info.fps,
        cameras=cameras,
        joints=names if named else (),
        arms=state[0] // ARM,
        base=action != state,
        seeds=seeds,
    )


def read_run(folder: Path) -> Run:
    return _read(Run, folder / MANIFEST, "give the --out folder of `python -m predimem_openpi train`")


def started_from(weights: str, run: Run) -> Run:
    """With the seeds of the run that `weights` belongs to, since the model has seen those too."""
    for folder in Path(weights).resolve().parents if weights and Path(weights).is_dir() else ():
        if (folder / MANIFEST).is_file():
            return _with_seeds_of(read_run(folder), run)
    return run


def _with_seeds_of(before: Run, run: Run) -> Run:
    both = {task: {*before.seeds.get(task, ()), *run.seeds.get(task, ())} for task in before.seeds | run.seeds}
    return run.model_copy(update={"seeds": {task: tuple(sorted(runs)) for task, runs in both.items()}})


def claim(folder: Path, run: Run) -> None:
    """Takes a new folder, or one of the same run, which then resumes."""
    if (folder / MANIFEST).exists():
        before = read_run(folder)
        if before.model_copy(update={"seeds": run.seeds}) != run:
            raise InputError(f"{folder} holds a run of another model, robot or rate; choose another --out")
        # The data may have changed, and the model has then seen both.
        run = _with_seeds_of(before, run)
    elif folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files; choose a new or empty --out")
    scratch = folder / f".{MANIFEST}.partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch.write_text(run.model_dump_json(indent=2) + "\n", encoding="utf-8")
        scratch.replace(folder / MANIFEST)
    except OSError as error:
        with contextlib.suppress(OSError):
            scratch.unlink()
        raise InputError(f"cannot write to {folder}: {error.strerror}; mend that, or choose another --out") from None


def claim_gpu() -> None:
    """Before JAX starts. Its 75 % of an 80 GB card is less than the 70 GB that openpi's fine-tuning needs."""
    # JAX refuses to start with both its names for the share.
    if "XLA_CLIENT_MEM_FRACTION" not in os.environ:
        os.environ.setdefault("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.9")


def find_released(folder: Path) -> tuple[Path, Path]:
    """The paper's policy and its norm stats' folder, from the release's folder, its own, or its `params`."""
    places = (folder / "vla_alltask", folder, folder.resolve().parent)
    checkpoint = next((place for place in places if (place / "params").is_dir()), None)
    if checkpoint is None:
        raise InputError(f"{folder} has no vla_alltask/params; give the folder of the released weights")
    found = sorted(checkpoint.glob("assets/**/norm_stats.json"))
    if len(found) != 1:
        raise InputError(f"{checkpoint} has {len(found)} of assets/*/norm_stats.json; it needs exactly one")
    return checkpoint, found[0].parent


def _read(kind: type[pydantic.BaseModel], path: Path, remedy: str) -> Any:
    try:
        return kind.model_validate_json(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; {remedy}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; {remedy}") from None
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {' '.join(map(str, (*first['loc'], first['msg'])))}; {remedy}") from None
