"""What is checked before a graph starts in which the leaders move the followers."""

import time

from aloha_bringup import profiles, robot, simulation
from predimem.core.config import validate
from predimem.core.errors import InputError
from predimem.core.profile import load_profile
from predimem_ros import network
from predimem_ros.options import GraphOptions


def check_leader(options: GraphOptions) -> None:
    if options.leader != "arms" and options.world == "robot":
        raise InputError(f"the {options.leader} leader is for simulation; a real robot follows its leader arms")
    if options.leader == "arms" and options.teleoperate and not options.hardware:
        raise InputError("a simulation has no leader arms; choose the leader keyboard or scripted")
    if options.lockstep and (options.leader == "keyboard" or options.hardware):
        raise InputError("a person and a driver need the wall's time; choose the clock realtime")


def prepare(*, world: str, leader: str, profile: str = "", clock: str = "", ros2_control: bool = False) -> GraphOptions:
    """The options of a graph with no models. Raises `InputError` for all that can be found wrong without starting it.

    Args:
        profile: Empty for the world's shipped one.
        clock: Empty for lockstep under the scripted leader in simulation, and otherwise real time.
    """
    shipped = {"emulated": robot.EMULATED_PROFILE, "robot": robot.DEFAULT_PROFILE}.get(world, profiles.DEFAULT)
    path = profiles.profile_path(profile or shipped)
    values = {
        "profile": str(path),
        "world": world,
        "teleoperate": True,
        "leader": leader,
        "clock": clock or ("lockstep" if (world, leader) == ("simulation", "scripted") else "realtime"),
        "ros2_control": ros2_control,
        "epoch": 0 if world == "simulation" else time.time_ns() - time.monotonic_ns(),
    }
    options, loaded = validate(GraphOptions, values, "the options"), load_profile(path)
    check_leader(options)
    network.check()
    if options.hardware:
        robot.check_profile(loaded, profile, emulate=world == "emulated")
    if world != "robot":
        options.find_suite().check_rendering(isolated=True)
    return options


def prepare_takeovers(*, planner: str, policy: str, profile: str = "") -> GraphOptions:
    """The options of a simulated rollout in which the scripted leader steps in."""
    plan = simulation.prepare(planner=planner, policy=policy, memory=None, clock="lockstep", profile=profile or None)
    network.check()
    return plan.options.model_copy(update={"leader": "scripted"})
