"""ros2_control, robot_state_publisher and the camera drivers, as `launch` actions."""

import itertools
import signal
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext
from launch.actions import EmitEvent, ExecuteProcess, LogInfo, RegisterEventHandler
from launch.event_handlers import OnProcessExit, OnProcessStart
from launch.events import matches_action
from launch.events.process import SignalProcess

from aloha_bringup.control import cameras as camera_drivers
from aloha_bringup.control import controllers, description, packages
from predimem.core.children import tied_command
from predimem.core.errors import PrediMemError
from predimem.core.profile import Profile
from predimem_ros import graph, network, shared_memory
from predimem_ros.options import GraphOptions

REPLUG = 2.0  # seconds between starts of a camera's driver


def check_packages(options: GraphOptions) -> None:
    if options.ros2_control:
        packages.require(packages.CONTROL, "ros2_control", "launch with ros2_control:=false")
    for driver in _cameras(options):
        packages.require([driver.package], f"the camera {driver.name}", "set its driver to none and start it yourself")


def hardware_actions(options: GraphOptions, folder: Path, environment: dict[str, str]) -> list[Action]:
    """All that starts beside the driver. The URDF and every configuration are written to `folder`/hardware.

    Raises:
        InputError: A package is missing, or the profile lacks something.
    """
    profile, namespace = options.load_profile(), options.namespace
    urdf = description.urdf(profile, namespace, emulated=options.world == "emulated")
    check_packages(options)
    files = folder.absolute() / "hardware"
    files.mkdir(parents=True, exist_ok=True)
    (files / "robot.urdf").write_text(urdf, "utf-8")

    actions: list[Action] = []
    if packages.missing([packages.STATE_PUBLISHER]):
        actions.append(LogInfo(msg="robot_state_publisher is not installed, so nothing publishes /tf"))
    else:
        publisher = controllers.state_publisher(profile, urdf, namespace)
        actions.append(_kept(publisher.name, publisher.command(files), environment))
    if options.ros2_control:
        actions += _control(profile, namespace, files, environment)
    for driver in _cameras(options):
        # It starts again for as long as its camera is unplugged. The robot holds meanwhile.
        with_room = environment | shared_memory.image_transport()
        actions.append(_process(driver.name, driver.command(files), with_room, respawn=True, respawn_delay=REPLUG))
    return actions


def _cameras(options: GraphOptions) -> list[packages.Program]:
    return camera_drivers.drivers(options.load_profile(), options.namespace) if options.world == "robot" else []


def _control(profile: Profile, namespace: str, files: Path, environment: dict[str, str]) -> list[Action]:
    config = files / "controllers.yaml"
    config.write_text(controllers.configuration(profile, namespace), "utf-8")
    # At Ctrl-C `motion` still brakes through it. So it does not hear SIGINT, and is ended after `motion`.
    deaf, transport = ["env", "--block-signal=INT"], network.control_transport()
    manager = _kept(
        "controller_manager", [*deaf, *controllers.manager_command(config, namespace)], environment | transport
    )
    spawner = controllers.spawner_command(profile, config, namespace)

    def spawn(event: Any, context: LaunchContext) -> Action:
        # On every start: a restarted manager has no controllers.
        return _process("spawner", spawner, environment, on_exit=_check_spawner)

    def follow_motion(event: Any, context: LaunchContext) -> Action | None:
        if context.is_shutdown and event.process_name.startswith("motion-"):
            return EmitEvent(event=SignalProcess(signal_number=signal.SIGTERM, process_matcher=matches_action(manager)))
        return None

    handlers = (OnProcessStart(target_action=manager, on_start=spawn), OnProcessExit(on_exit=follow_motion))
    return [*map(RegisterEventHandler, handlers), manager]


def _check_spawner(event: Any, context: LaunchContext) -> None:
    if event.returncode and not context.is_shutdown:
        raise PrediMemError("the controllers did not start; the lines of spawner and controller_manager above say why")


def _kept(name: str, command: list[str], environment: dict[str, str]) -> Action:
    """A process that is restarted when it dies, until that is seen not to help."""
    exits = itertools.count(1)

    def count_exit(event: Any, context: LaunchContext) -> None:
        if not context.is_shutdown and next(exits) >= graph.MAX_EXITS:
            raise PrediMemError(f"{name} cannot run; its last lines above say why")

    return _process(name, command, environment, respawn=True, on_exit=count_exit)


def _process(name: str, command: list[str], environment: dict[str, str], **options: Any) -> Action:
    # Like our own nodes, it ends with a launcher that is killed. An orphaned manager would go on publishing commands.
    return ExecuteProcess(cmd=tied_command(command), name=name, additional_env=environment, output="screen", **options)
