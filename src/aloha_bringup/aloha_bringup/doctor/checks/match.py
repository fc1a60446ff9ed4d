"""Whether the profile gives the planner what it was trained to read."""

from collections.abc import Iterator

from aloha_bringup.doctor.check import Check, RunSetup
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem.core.hardware import DriverSpec
from predimem.core.profile import Profile
from predimem.planner.manifest import Manifest
from predimem.runtime.registry import find_planner


def _check_match(setup: RunSetup) -> Iterator[Finding]:
    try:
        checkpoint = find_planner(setup.planner).checkpoint
    except PrediMemError:  # if that is a fault, the planner's own check says so
        checkpoint = None
    if checkpoint is None:
        yield About("match").skipped("there is no planner checkpoint to compare with the profile")
        return
    manifest = checkpoint.manifest
    yield _cameras(manifest, setup.profile)
    yield _image(manifest, setup.profile)
    yield _period(manifest, setup.profile)
    if manifest.follow and setup.profile.driver:
        yield _follow(manifest.follow, setup.profile.driver)


def _cameras(manifest: Manifest, profile: Profile) -> Finding:
    about = About("match", "cameras")
    if missing := [name for name in manifest.cameras if name not in profile.camera_names]:
        detail = f"the planner reads {', '.join(missing)}, and the profile has {', '.join(profile.camera_names)}"
        return about.failed(detail, "name the profile's cameras as they were named in training")
    return about.ok(f"the planner reads {', '.join(manifest.cameras)}")


def _image(manifest: Manifest, profile: Profile) -> Finding:
    about, wanted, given = About("match", "image"), manifest.image, profile.image
    detail = f"the planner reads {wanted.width}x{wanted.height}, and frames are {given.width}x{given.height}"
    if given.width < wanted.width or given.height < wanted.height:
        enough = f"{{width: {max(wanted.width, given.width)}, height: {max(wanted.height, given.height)}}}"
        remedy = f"unless it was trained on frames this small, set the profile's image to {enough}"
        return about.warning(f"{detail}, so they are enlarged", remedy)
    return about.ok(detail)


def _period(manifest: Manifest, profile: Profile) -> Finding:
    about, period, rate = About("match", "memory"), manifest.spec.period, profile.rates.camera
    detail = f"the planner reads a frame every {period:g} s, and the cameras run at {rate:g} Hz"
    if period * rate < 1 - 1e-6:
        remedy = f"run the cameras at {1 / period:g} Hz or more, and say so in the profile's rates.camera"
        return about.failed(f"{detail}, so frames would be missing", remedy)
    # A frame is the image nearest to its time, which may be half a camera period away.
    if abs(period * rate - round(period * rate)) > 0.05 and period * rate < 3:
        return about.warning(f"{detail}, so frames are unevenly spaced", f"run them at a multiple of {1 / period:g} Hz")
    return about.ok(detail)


def _follow(recorded: tuple[str, ...], driver: DriverSpec) -> Finding:
    about = About("match", "follow")
    detail = f"the training episodes have the follow mode {' and '.join(recorded)}, and the profile {driver.follow}"
    if recorded == (driver.follow,):
        return about.ok(detail)
    remedy = f"set driver.follow to {recorded[0]}" if len(recorded) == 1 else "train on episodes of one mode"
    if driver.kind == "agilex":
        remedy += ", and start AgileX's drivers to match: their fast_mode is high"
    return about.warning(f"{detail}, so the arms will lag differently", remedy)


MATCH = Check(
    "match", _check_match, lambda setup: setup.has_models and setup.planner is not None and setup.suite is None
)
