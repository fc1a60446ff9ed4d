"""The `memory_bank` node."""

import array
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from sensor_msgs.msg import CompressedImage

from predimem.core.errors import RefusedError
from predimem.core.images import encode_preview
from predimem.core.messages import Bank
from predimem.core.protocols import Nomination
from predimem.memory import status
from predimem.memory.bank import RECALL
from predimem.memory.service import MemoryService, MemoryUnavailableError
from predimem_interfaces.srv import CommitMemory, EditMemory, ReadMemory, ShowMemory
from predimem_ros import convert, names
from predimem_ros.heartbeat import NodeStatus, publish_status
from predimem_ros.host import host
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], NodeStatus]:
    journals, pauses = member.options.journals, not member.options.find_suite().actions.synchronous
    memory = MemoryService(member.settings, Path(journals) if journals else None, RECALL, pauses=pauses)
    hosted = host(member, memory, Ports(member, memory.inputs, [Bank]))

    # Both services catch up first: after a restart in lockstep, the planner's turn comes before this node's next.
    def read(request: ReadMemory.Request, response: ReadMemory.Response) -> ReadMemory.Response:
        hosted.catch_up()
        try:
            view = memory.read(request.episode, request.have)
        except MemoryUnavailableError as error:
            return ReadMemory.Response(error=str(error))
        frames = [convert.frame_to_ros(frame) for frame in view.frames]
        return ReadMemory.Response(keyframes=view.keyframes, recent=view.recent, frames=frames)

    def commit(request: CommitMemory.Request, response: CommitMemory.Response) -> CommitMemory.Response:
        hosted.catch_up()
        if len(request.nominations) != len(request.confidences):
            memory.counters["malformed_requests"] += 1
            return CommitMemory.Response(error="each nomination needs one confidence")
        try:
            memory.commit(
                request.episode, request.seen, list(map(Nomination, request.nominations, request.confidences))
            )
        except MemoryUnavailableError as error:
            return CommitMemory.Response(error=str(error))
        hosted.poke()
        return response

    def edit(pin: bool, request: EditMemory.Request, _: EditMemory.Response) -> EditMemory.Response:
        try:
            memory.edit(request.episode, request.frame, pin=pin)
        except RefusedError as error:
            return EditMemory.Response(success=False, message=str(error))
        hosted.poke()
        return EditMemory.Response(success=True)

    member.node.create_service(EditMemory, names.PIN, partial(edit, True))
    member.node.create_service(EditMemory, names.DROP, partial(edit, False))
    member.node.create_service(ShowMemory, names.SHOW_MEMORY, partial(_show, memory))
    publish_status(member.node, status.TOPIC, memory.status)
    member.node.create_service(ReadMemory, names.READ_MEMORY, read)
    member.node.create_service(CommitMemory, names.COMMIT_MEMORY, commit)
    return lambda: replace(hosted.status(), fault=memory.fault)


def _show(memory: MemoryService, request: ShowMemory.Request, _: ShowMemory.Response) -> ShowMemory.Response:
    """It does not catch up: in lockstep, looking must not change when the memory takes its inputs."""
    if not len(request.frames) == len(request.cameras) <= status.MAX_PICTURES:
        return ShowMemory.Response(error=f"ask for at most {status.MAX_PICTURES} frames, each with one camera")
    images = map(partial(memory.picture, request.episode), request.frames, request.cameras)
    jpegs = (b"" if image is None else encode_preview(image) for image in images)
    return ShowMemory.Response(pictures=[CompressedImage(format="jpeg", data=array.array("B", jpeg)) for jpeg in jpegs])


def main() -> None:
    run_node("memory_bank", build)


if __name__ == "__main__":
    main()
