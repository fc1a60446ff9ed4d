"""Stands in for two Piper arms. It knows no ROS, and notes each target at the moment that it arrives."""

import contextlib
import gc
import select
import sys
import time
from pathlib import Path

from piper_driver.socket_bus import SocketHub
from predimem.core.profile import load_profile
from predimem.core.units import to_ns, to_seconds
from predimem_bench.robot.arms import BenchArms
from predimem_bench.robot.bench_profile import RAISED
from predimem_bench.robot.stand_in import StandInTables, orders
from predimem_ros.realtime import raise_priority

FEEDBACK = to_ns(1 / 200)
DOZE = 0.0003  # seconds: a target is ten frames, and waking for each would cost more than the driver does


def serve(tables: StandInTables, hubs: list[SocketHub]) -> None:
    arms, due = BenchArms(hubs, RAISED, time.monotonic_ns()), time.monotonic_ns()
    while True:
        sockets = [each for hub in hubs for each in hub.sockets()]
        woken = select.select(sockets, [], [], to_seconds(max(0, due - time.monotonic_ns())))[0]
        now = time.monotonic_ns()
        if woken:
            time.sleep(DOZE)
            arms.listen(now)
        if now >= due:
            due = max(due + FEEDBACK, now)
            for order in orders():
                arms.damage(order["fault"], order["side"]) if order["fault"] else arms.repair()
            arms.move(now)
            for hub in hubs:
                hub.flush()
        if arms.rows:
            tables.arms.append(arms.rows)
            arms.rows.clear()


def main() -> None:
    tables = StandInTables(Path(sys.argv[1]))
    with contextlib.ExitStack() as stack:
        hubs = [stack.enter_context(SocketHub(str(arm.can))) for arm in load_profile(tables.profile).arms]
        gc.freeze()
        raise_priority()  # a real arm does not wait for a CPU
        serve(tables, hubs)


if __name__ == "__main__":
    main()
