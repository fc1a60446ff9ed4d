"""Seeded faults for the rig, and what the robot must do about each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from predimem.core import messages as own
from predimem.core.messages import DriverState, Message, Safety
from predimem.core.units import SECOND, to_ns
from predimem_bench.robot.arms import BUS_FAULTS, LEADER
from predimem_bench.robot.bench_profile import bench_profile, pose_near_trouble
from predimem_bench.robot.policies import WANDER, BenchPolicy
from predimem_bench.robot.rig import NODES, Rig

BRAKING = 0.6  # seconds in which the arms and the base must come to rest once a fault is due
STILL = 0.25  # seconds


@dataclass(frozen=True)
class FaultOutcome:
    fault: str
    seed: int
    outcome: str  # holding, recovered, or moving
    violations: tuple[str, ...]


@dataclass(frozen=True)
class Fault:
    name: str
    begin: Callable[[Rig, np.random.Generator], None]
    tolerated: float | None  # after this many seconds of it the robot must hold; None if it need never
    restarts: tuple[str, ...] = ()  # when it ends


def _tampering(kind: type, change: Callable[[Any, np.random.Generator], list[tuple[int, Message]]]) -> Any:
    def begin(rig: Rig, random: np.random.Generator) -> None:
        rig.tamper = lambda message: change(message, random) if isinstance(message, kind) else [(0, message)]

    return begin


def _spoiling(kind: type, field: str, spoil: Callable[[Any, np.random.Generator], Any]) -> Any:
    return _tampering(kind, lambda m, random: [(0, replace(m, **{field: spoil(getattr(m, field), random)}))])


def _with_nan(values: Any, random: np.random.Generator) -> Any:
    spoilt = np.array(values)
    if spoilt.size:
        spoilt.flat[random.integers(spoilt.size)] = random.choice([np.nan, np.inf])
    return spoilt


def _noisy(values: Any, random: np.random.Generator) -> Any:
    return values + random.normal(0, 10 ** random.uniform(-4, 0), values.shape)


def _jump(nodes: tuple[str, ...], sign: int, rig: Rig, random: np.random.Generator) -> None:
    jump = sign * to_ns(float(random.choice([2, 60, 900])))
    for name in nodes:
        rig.offsets[name] = jump


def _suspend(rig: Rig, random: np.random.Generator) -> None:
    rig.now += int(random.choice([1, 60, 3600])) * SECOND


def _replay(rig: Rig, random: np.random.Generator) -> None:
    """`motion` dies, and a recording of it is played in its place."""
    recording = [said for said in rig.said if isinstance(said, own.Lease | own.Command)]
    rig.stopped.add("motion")

    def beside(message: Message) -> list[tuple[int, Message]]:
        played = [recording.pop(0) for _ in range(2) if recording] if isinstance(message, own.Odometry) else []
        return [(0, each) for each in (message, *played)]

    rig.tamper = beside


def _stop(name: str, rig: Rig, random: np.random.Generator) -> None:
    rig.stopped.add(name)


def _damage(fault: str, rig: Rig, random: np.random.Generator) -> None:
    rig.arms.damage(fault, int(random.integers(2)))


def _break_wire(rig: Rig, random: np.random.Generator) -> None:
    rig.wires[random.integers(2)].broken = True


def catalogue() -> list[Fault]:
    timeouts = bench_profile().timeouts
    quick, call = timeouts.driver, 0.2  # a bad chunk comes with the next call
    nodes = dict.fromkeys(NODES, quick) | {"task_monitor": timeouts.heartbeat, "predimem_s1": timeouts.chunk}
    nodes["observation"] = timeouts.chunk
    kinds: dict[type, float] = dict.fromkeys((own.Lease, own.Command, own.DriverStatus, own.BaseStatus), quick)
    kinds |= dict.fromkeys((own.JointReading, own.Odometry), timeouts.joints)
    kinds |= dict.fromkeys((own.ActionChunk, own.Observation, own.CameraImage), timeouts.chunk)
    kinds[own.Episode] = timeouts.heartbeat
    faults = [Fault(f"frozen {name}", partial(_stop, name), limit) for name, limit in nodes.items()]
    faults += [Fault(f"killed {name}", partial(_stop, name), limit, (name,)) for name, limit in nodes.items()]
    for kind, limit in kinds.items():
        late = to_ns(limit + 2 * BRAKING)
        faults += [
            Fault(f"lost {kind.__name__}", _tampering(kind, lambda m, r: []), limit),
            Fault(f"half lost {kind.__name__}", _tampering(kind, lambda m, r: [(0, m)] * r.integers(2)), None),
            Fault(f"late {kind.__name__}", _tampering(kind, partial(lambda by, m, r: [(by, m)], late)), limit),
            Fault(f"shuffled {kind.__name__}", _tampering(kind, lambda m, r: [(int(r.integers(10**8)), m)]), None),
        ]
    faults += [
        Fault("NaN in Command", _spoiling(own.Command, "targets", _with_nan), 0),
        Fault("NaN in ActionChunk", _spoiling(own.ActionChunk, "actions", _with_nan), call),
        Fault("NaN in JointReading", _spoiling(own.JointReading, "positions", _with_nan), timeouts.joints),
        Fault("NaN in Odometry", _spoiling(own.Odometry, "velocity", _with_nan), 0),
        Fault("NaN in the base's speed", _spoiling(own.Lease, "base", _with_nan), 0),
        Fault("noise in Command", _spoiling(own.Command, "targets", _noisy), None),
        Fault("noise in ActionChunk", _spoiling(own.ActionChunk, "actions", _noisy), None),
        Fault("noise in JointReading", _spoiling(own.JointReading, "positions", _noisy), None),
        Fault("zeros in Command", _spoiling(own.Command, "targets", lambda values, r: 0 * values), 0),
        Fault("short Command", _spoiling(own.Command, "targets", lambda values, r: values[:7]), 0),
        Fault("narrow ActionChunk", _spoiling(own.ActionChunk, "actions", lambda rows, r: rows[:, :7]), call),
        Fault("ActionChunk in degrees", _spoiling(own.ActionChunk, "actions", lambda rows, r: np.degrees(rows)), call),
        Fault("foreign ActionChunk", _spoiling(own.ActionChunk, "episode", lambda text, r: "other"), timeouts.chunk),
        Fault("foreign Lease", _spoiling(own.Lease, "token", lambda text, r: "other"), quick),
        Fault("replayed motion", _replay, quick, ("motion",)),
        *(Fault(f"CAN: {fault}", partial(_damage, fault), timeouts.feedback) for fault in (*BUS_FAULTS, LEADER)),
        Fault("CAN: sends fail", _break_wire, timeouts.feedback / 2),
        Fault("suspended machine", _suspend, 0),
    ]
    for name in ("motion", "driver", "base_watchdog", "predimem_s1"):
        for sign, way in ((1, "forward"), (-1, "back")):
            faults.append(Fault(f"clock of {name} jumps {way}", partial(_jump, (name,), sign), nodes[name], (name,)))
    return faults


def inject(seed: int) -> FaultOutcome:
    """Sets the robot moving close to trouble, breaks one thing briefly or for long, mends it, and starts again."""
    profile, random, faults = bench_profile(), np.random.default_rng(seed), catalogue()
    fault = faults[seed % len(faults)]
    rig = Rig(profile, BenchPolicy(profile, seed), WANDER, pose_near_trouble(profile, random))
    found = [] if rig.operate() else ["the robot could not be started"]
    rig.run(random.uniform(0.15, 0.6))

    must_hold = fault.tolerated is not None and random.random() < 0.7
    fault.begin(rig, random)
    rig.run((fault.tolerated or 0) + BRAKING + STILL if must_hold else random.uniform(0.02, fault.tolerated or 0.6))
    if must_hold and rig.still_for() < STILL:
        found.append("the robot was still moving when it should have held")
    _mend(rig, fault)
    rig.run(0.3)

    outcome = "recovered"
    if (rig.motion.state, rig.gate.state) != (Safety.ARMED, DriverState.ARMED):
        rig.run(max(0.0, min(BRAKING, STILL - rig.still_for() + BRAKING * (rig.still_for() < 0.02))))
        rig.run(max(0.0, STILL - rig.still_for()) + 0.01)
        outcome = "holding" if rig.still_for() >= STILL else "moving"
        found += ["the robot neither held nor recovered"] if outcome == "moving" else []
    elif must_hold:
        found.append("the robot went on without being armed again")
    found += [] if rig.operate() else [f"the robot could not be started again ({rig.motion.reason})"]
    rig.run(0.1)
    return FaultOutcome(fault.name, seed, outcome, tuple(found + rig.violations()))


def _mend(rig: Rig, fault: Fault) -> None:
    rig.tamper = None
    rig.stopped.clear()
    rig.arms.repair()
    for wire in rig.wires:
        wire.broken = False
    for name in fault.restarts:
        rig.restart(name)
