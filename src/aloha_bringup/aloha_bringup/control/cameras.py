"""The camera drivers that a profile asks for: colour only, 640x480, on each camera's topic."""

from dataclasses import replace
from pathlib import Path

from aloha_bringup.control.packages import Parameters, Program
from predimem.core.errors import InputError
from predimem.core.profile import Camera, Profile

WIDTH, HEIGHT = 640, 480
BY_ID = Path("/dev/v4l/by-id")


def drivers(profile: Profile, namespace: str = "") -> list[Program]:
    wanted = [camera for camera in profile.cameras if camera.driver != "none"]
    for camera in wanted:
        _check(camera, [other for other in wanted if other is not camera and other.driver == camera.driver])
    wanted = [_as_uvc(camera) or camera for camera in wanted]
    if wanted and not profile.rates.camera.is_integer():
        raise InputError(f"cameras run at whole rates, and rates.camera is {profile.rates.camera:g}; round it")
    profile = profile.model_copy(update={"cameras": wanted})
    programs = [_DRIVERS[camera.driver](camera, profile) for camera in wanted]
    return [replace(program, namespace=namespace + program.namespace) for program in programs]


def _as_uvc(camera: Camera) -> Camera | None:
    """Version 2 of Orbbec's driver does not know the DaBai DC1, whose colour camera is a plain UVC device."""
    links = BY_ID.glob("usb-*_Dabai_DC1_*-video-index0") if camera.driver == "orbbec" else ()
    found = [link for link in links if not camera.device or link.name.endswith(f"_{camera.device}-video-index0")]
    if len(found) > 1:
        raise InputError(
            f"the camera {camera.name} could be any of {len(found)} DaBai DC1; set its device to its serial"
        )
    return camera.model_copy(update={"driver": "v4l2", "device": str(found[0])}) if found else None


def _check(camera: Camera, alike: list[Camera]) -> None:
    if camera.driver == "v4l2" and not Path(camera.device).is_absolute():
        raise InputError(f"the camera {camera.name} needs a path as its device; take one from /dev/v4l/by-path")
    if alike and not camera.device:
        raise InputError(f"the camera {camera.name} could be taken for {alike[0].name}; set its device to its serial")
    if same := [other.name for other in alike if other.device == camera.device]:
        raise InputError(f"the cameras {camera.name} and {same[0]} are both {camera.device}; give each its own device")


def _orbbec(camera: Camera, profile: Profile) -> Program:
    parameters: Parameters = {
        "camera_name": camera.name,
        "serial_number": camera.device,
        "device_num": sum(other.driver == "orbbec" for other in profile.cameras),
        "enable_color": True,
        "color_width": WIDTH,
        "color_height": HEIGHT,
        "color_fps": int(profile.rates.camera),
        "color_format": "MJPG",  # three raw streams do not fit one USB 2 bus; the driver publishes rgb8
        "enable_depth": False,
        "time_domain": "system",  # each camera's own clock would drift from the others'
        "publish_tf": False,
    }
    return _program(camera, "orbbec_camera", "orbbec_camera_node", parameters, "color/image_raw")


def _realsense(camera: Camera, profile: Profile) -> Program:
    stream = f"{WIDTH}x{HEIGHT}x{int(profile.rates.camera)}"
    unused = ("depth", "infra", "infra1", "infra2", "gyro", "accel")
    parameters: Parameters = {
        "camera_name": camera.name,
        "serial_no": camera.device,
        "enable_color": True,
        # A D405's colour comes from its depth module, and on the second topic.
        "rgb_camera.color_profile": stream,
        "depth_module.color_profile": stream,
        **{f"enable_{name}": False for name in unused},
        "publish_tf": False,
    }
    topics = ("~/color/image_raw", "~/color/image_rect_raw")
    return _program(camera, "realsense2_camera", "realsense2_camera_node", parameters, *topics)


def _v4l2(camera: Camera, profile: Profile) -> Program:
    parameters: Parameters = {
        "camera_name": camera.name,
        "frame_id": camera.name,
        "image_width": WIDTH,
        "image_height": HEIGHT,
        "framerate": float(profile.rates.camera),
        "pixel_format": "mjpeg2rgb",
        "brightness": -1,  # leaves the camera's setting alone
    }
    # usb_cam 0.8.1 cannot follow the links in /dev/v4l, and where they lead changes when a camera is plugged in again.
    follow = ("sh", "-c", 'exec "$@" -p "video_device:=$(realpath -m "$0")"', camera.device)
    return replace(_program(camera, "usb_cam", "usb_cam_node_exe", parameters, "image_raw"), prefix=follow)


def _program(camera: Camera, package: str, executable: str, parameters: Parameters, *topics: str) -> Program:
    remappings = dict.fromkeys(topics, camera.topic.removesuffix("/compressed"))  # image_transport adds that
    return Program(package, executable, camera.name, f"/cameras/{camera.name}", parameters, remappings)


_DRIVERS = {"orbbec": _orbbec, "realsense": _realsense, "v4l2": _v4l2}
