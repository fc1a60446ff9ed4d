"""`--record` on `predimem sim` and `predimem robot`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from rclpy.node import Node
from rich.console import Console

from aloha_bringup import simulation
from predimem.data.recording.job import Job
from predimem_cli.graph_run.episode import Terminal
from predimem_cli.record.recorder_client import Desk
from predimem_robot.recorder.spec import recorder_spec
from predimem_ros.graph import NodeSpec
from predimem_ros.options import GraphOptions


def recorder_nodes(job: Job | None, options: GraphOptions, folder: Path) -> tuple[NodeSpec, ...]:
    return (recorder_spec(job, options, folder / simulation.LOGS),) if job else ()


@contextlib.contextmanager
def recording(job: Job | None, node: Node, screen: Console, watcher: Terminal) -> Iterator[None]:
    """The block begins when the recorder is ready, and ends when its bag is finished."""
    if job is None:
        yield
        return
    with Desk(node, screen) as desk:
        desk.wait_until_ready(watcher)
        yield
        desk.wait_until_saved(watcher, began=watcher.has_begun)
    for name in desk.episodes:
        screen.print(f"{'bag:':<8}{Path(job.out) / name}", soft_wrap=True)
    if not desk.episodes:
        reason = desk.status and desk.status.warning
        screen.print(f"nothing was recorded: {reason or 'no episode began'}", style="red", soft_wrap=True)
