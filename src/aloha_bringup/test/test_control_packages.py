"""Finding packages, and what their nodes are told. Stand-ins echo their arguments, which ROS's own parser reads."""

import subprocess

import pytest
import rclpy
from rclpy.context import Context

from aloha_bringup.control import cameras, controllers, description, packages
from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError
from predimem.core.profile import Camera
from predimem_ros.domain import private_domain

PROFILE = find_profile("cobot_magic")


@pytest.fixture
def install(tmp_path, monkeypatch):
    prefix = tmp_path / "ros"
    index = prefix / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(prefix))
    monkeypatch.delenv("ROS_DISTRO", raising=False)

    def add(package, executable=None):
        (index / package).touch()
        if executable:
            script = prefix / "lib" / package / executable
            script.parent.mkdir(parents=True, exist_ok=True)
            script.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
            script.chmod(0o755)

    return add


@pytest.fixture(scope="module")
def context():
    with private_domain() as domain:
        context = Context()
        rclpy.init(context=context, domain_id=domain, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        yield context
        rclpy.shutdown(context=context, uninstall_handlers=False)


@pytest.fixture
def start(context, install, tmp_path):
    nodes = []

    def as_node(program):
        install(program.package, program.executable)
        echoed = subprocess.run(program.command(tmp_path), capture_output=True, text=True, check=True).stdout
        options = {"cli_args": echoed.splitlines(), "automatically_declare_parameters_from_overrides": True}
        nodes.append(rclpy.create_node("unnamed", context=context, **options))
        return nodes[-1]

    yield as_node
    for node in nodes:
        node.destroy_node()


def with_cameras(*devices, rate=30.0):
    listed = [
        Camera(name=f"cam{n}", topic=f"/eye{n}/rgb", driver=driver, device=device)
        for n, (driver, device) in enumerate(devices)
    ]
    return PROFILE.model_copy(update={"cameras": listed, "rates": PROFILE.rates.model_copy(update={"camera": rate})})


@pytest.mark.parametrize(
    ("driver", "topic", "expected"),
    [
        ("orbbec", "color/image_raw", {"serial_number": "089123", "color_width": 640, "color_fps": 15}),
        ("realsense", "~/color/image_raw", {"serial_no": "089123", "rgb_camera.color_profile": "640x480x15"}),
        ("realsense", "~/color/image_rect_raw", {"depth_module.color_profile": "640x480x15"}),
    ],
)
def test_a_driver_gets_its_serial_number_as_text_and_the_cameras_topic(start, driver, topic, expected):
    (program,) = cameras.drivers(with_cameras(("none", ""), (driver, "089123"), rate=15.0))
    node = start(program)
    assert node.resolve_topic_name(topic) == "/eye1/rgb"
    assert {name: node.get_parameter(name).value for name in expected} == expected


def test_a_v4l2_link_is_followed_anew_at_each_start(start, tmp_path):
    link = tmp_path / "pci-0000:00:14.0 $(false)"
    (program,) = cameras.drivers(with_cameras(("v4l2", str(link))))
    for device in ("video0", "video4"):
        link.unlink(missing_ok=True)
        link.symlink_to(device)
        node = start(program)
        assert node.get_parameter("video_device").value == str(tmp_path / device)
    assert node.resolve_topic_name("image_raw") == "/eye0/rgb"
    assert isinstance(node.get_parameter("framerate").value, float)


def test_a_dabai_dc1_is_read_as_a_uvc_camera_by_its_serial_number(start, tmp_path, monkeypatch):
    monkeypatch.setattr(cameras, "BY_ID", tmp_path)
    for number, (serial, index) in enumerate((("CC1A", 0), ("CC1A", 1), ("CC1AB", 0), ("CC1AB", 1))):
        link = tmp_path / f"usb-Sonix_Technology_Co.__Ltd._Dabai_DC1_{serial}-video-index{index}"
        link.symlink_to(f"video{number}")
    *dc1s, gemini = cameras.drivers(with_cameras(("orbbec", "CC1AB"), ("orbbec", "CC1A"), ("orbbec", "AY39")))
    assert [program.package for program in dc1s] == ["usb_cam"] * 2
    devices = [start(program).get_parameter("video_device").value for program in dc1s]
    assert devices == [str(tmp_path / "video2"), str(tmp_path / "video0")]
    assert (gemini.package, gemini.parameters["device_num"]) == ("orbbec_camera", 1)
    with pytest.raises(InputError, match="any of 2 DaBai DC1"):
        cameras.drivers(with_cameras(("orbbec", "")))


def test_the_state_publisher_gets_the_urdf_whole(start):
    profile = PROFILE.model_copy(update={"topics": PROFILE.topics.model_copy(update={"joint_states": "/arms/now"})})
    node = start(controllers.state_publisher(profile, description.urdf(profile)))
    assert node.get_parameter("robot_description").value == description.urdf(profile)
    assert [node.resolve_topic_name(topic) for topic in ("joint_states", "/tf")] == ["/arms/now", "/tf"]


def test_the_state_publisher_skips_no_reading_of_the_joints(start):
    limit = start(controllers.state_publisher(PROFILE, "")).get_parameter("publish_frequency").value
    assert isinstance(limit, float), "it refuses a whole number"
    assert 2 * PROFILE.rates.command <= limit <= 1000  # readings come unevenly, and it refuses more


def test_other_packages_follow_the_namespace(start, install, tmp_path):
    profile = with_cameras(("orbbec", "A1")).under("/a")
    camera, publisher = map(start, (*cameras.drivers(profile, "/a"), controllers.state_publisher(profile, "", "/a")))
    assert (camera.get_namespace(), camera.resolve_topic_name("color/image_raw")) == ("/a/cameras/cam0", "/a/eye0/rgb")
    resolved = [publisher.resolve_topic_name(t) for t in ("joint_states", "robot_description", "/tf", "/tf_static")]
    assert resolved == ["/a/predimem/joint_states", "/a/robot_description", "/a/tf", "/a/tf_static"]
    assert ">/a/piper/joint_commands<" in description.urdf(profile, "/a")

    (config := tmp_path / "controllers.yaml").write_text(controllers.configuration(profile, "/a"))
    for executable in ("ros2_control_node", "spawner"):
        install("controller_manager", executable)
    _, *arguments = controllers.manager_command(config, "/a")
    options = {"context": camera.context, "automatically_declare_parameters_from_overrides": True}
    manager = rclpy.create_node("controller_manager", cli_args=arguments, **options)
    assert (manager.get_namespace(), manager.get_parameter("update_rate").value) == ("/a", 200)
    manager.destroy_node()
    spawner = " ".join(controllers.spawner_command(profile, config, "/a"))
    assert "-r /a/joint_states:=/a/predimem/joint_states " in spawner
    assert spawner.endswith("--ros-args -r __ns:=/a")


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        (with_cameras(("orbbec", "A1"), ("orbbec", "")), "cam1 could be taken for cam0"),
        (with_cameras(("realsense", "7"), ("realsense", "7")), "cam0 and cam1 are both 7"),
        (with_cameras(("v4l2", "0")), "cam0 needs a path"),
        (with_cameras(("orbbec", ""), rate=29.97), "rates.camera is 29.97"),
    ],
)
def test_doubtful_cameras_are_refused(profile, message):
    with pytest.raises(InputError, match=message):
        cameras.drivers(profile)


def test_control_needs_every_package_and_names_the_missing(install):
    for package in set(packages.CONTROL) - {"joint_state_broadcaster"}:
        install(package)
    assert not packages.control_available()
    with pytest.raises(InputError, match=r"`apt install ros-jazzy-joint-state-broadcaster` .* or do without$"):
        packages.require(packages.CONTROL, "ros2_control", "do without")
    install("joint_state_broadcaster")
    assert packages.control_available()
    with pytest.raises(InputError, match="controller_manager has no executable spawner"):
        packages.executable("controller_manager", "spawner")


def test_without_a_ros_installation_control_is_absent(monkeypatch):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    assert not packages.control_available()
