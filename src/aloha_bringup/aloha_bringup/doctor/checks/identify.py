"""`--identify`: whether the arm that a person moves is the one that the profile has under that name."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from aloha_bringup.doctor.check import Check, RunSetup
from aloha_bringup.doctor.checks.can_buses import open_setups_bus
from piper_driver import codec
from predimem.core.findings import About, Finding
from predimem.core.hardware import ARM_JOINTS
from predimem.core.profile import Profile

PATIENCE = 30.0  # seconds for the person to reach the arm
TURN = 0.15  # rad: more than an arm sags or shakes
Listen = Callable[[], Iterable[tuple[str, int, float]]]  # the angles that have come: whose, which joint, and its value


def sources(profile: Profile) -> dict[str, str]:
    """The bus or the topic of each arm, and of each leader that has its own."""
    on_can = profile.driver is not None and profile.driver.kind == "piper"
    found = {arm.name: arm.can if on_can else arm.states for arm in profile.arms}
    found |= {f"{arm.name}_leader": arm.leader_can for arm in profile.arms if on_can}
    return {name: source for name, source in found.items() if source}


def _check_identify(setup: RunSetup) -> Iterator[Finding]:
    about, wired = About("identify", setup.identify), sources(setup.wired)
    with contextlib.ExitStack() as stack:
        moved = _watch((_buses if setup.has_buses else _topics)(setup, stack), setup.seconds)
    others = " and ".join(f"{name} ({wired[name]})" for name in moved if name != setup.identify)
    if not moved:
        remedy = "run this again, and turn a joint by 10 degrees; `predimem doctor` tells whether the arm is heard"
        yield about.failed(f"no arm moved in {PATIENCE:g} s", remedy)
    elif not others:
        yield about.ok(f"the arm that moved is on {wired[setup.identify]}, as the profile has it")
    elif setup.identify in moved:
        yield about.failed(f"{others} moved as well", "run this again, and keep the other arms still")
    else:
        remedy = "do not arm: swap the adapters' USB ports or their names (docs/robot.md), and run this again"
        yield about.failed(f"the arm that moved is the profile's {others}", remedy)


def _watch(listen: Listen, linger: float) -> list[str]:
    """Who moves, until `linger` seconds after the first one does."""
    first: dict[tuple[str, int], float] = {}
    turned: dict[str, float] = defaultdict(float)
    end, moved = time.monotonic() + PATIENCE, []
    while (now := time.monotonic()) < end:
        for name, joint, angle in listen():
            turned[name] = max(turned[name], abs(angle - first.setdefault((name, joint), angle)))
        if moved := [name for name, turn in turned.items() if turn > TURN]:
            end = min(end, now + linger)
        time.sleep(0.005)
    return moved


def _buses(setup: RunSetup, stack: contextlib.ExitStack) -> Listen:
    buses = {
        name: stack.enter_context(open_setups_bus(setup, channel)) for name, channel in sources(setup.wired).items()
    }
    followers = [arm.name for arm in setup.profile.arms]

    def listen() -> Iterator[tuple[str, int, float]]:
        for name, bus in buses.items():
            # A leader has no feedback, and sends its pose as targets.
            pose = codec.JointAngles if name in followers else codec.JointTargets
            for frame in map(codec.decode, iter(partial(bus.recv, 0), None)):
                if isinstance(frame, pose):
                    yield from ((name, joint, angle) for joint, angle in enumerate(frame.angles, 2 * frame.pair))

    return listen


def _topics(setup: RunSetup, stack: contextlib.ExitStack) -> Listen:
    from sensor_msgs.msg import JointState

    from predimem_ros.channels import SENSOR
    from predimem_ros.domain import join_graph
    from predimem_ros.spin import take

    node = stack.enter_context(join_graph(setup.domain, "predimem_doctor", namespace=setup.namespace))
    heard: list[tuple[str, int, float]] = []

    def hear(name: str, state: Any) -> None:
        heard.extend((name, joint, angle) for joint, angle in enumerate(state.position[:ARM_JOINTS]))

    subscriptions = [
        node.create_subscription(JointState, topic, partial(hear, name), SENSOR)
        for name, topic in sources(setup.wired).items()
    ]

    def listen() -> list[tuple[str, int, float]]:
        heard.clear()
        for subscription in subscriptions:
            take(subscription)
        return heard

    return listen


IDENTIFY = Check("identify", _check_identify, lambda setup: bool(setup.identify), deadline=PATIENCE + 30)
