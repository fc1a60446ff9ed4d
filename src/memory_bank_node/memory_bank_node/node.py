"""The `memory_bank` node."""

from collections.abc import Callable
from pathlib import Path

from predimem.memory.service import MemoryService, MemoryUnavailableError
from predimem.messages import Bank
from predimem.protocols import Nomination
from predimem_interfaces.srv import CommitMemory, ReadMemory
from predimem_ros import convert, names
from predimem_ros.heart import Status
from predimem_ros.host import host
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], Status]:
    journals = member.options.journals
    memory = MemoryService(member.settings, Path(journals) if journals else None)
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

    member.node.create_service(ReadMemory, names.READ_MEMORY, read)
    member.node.create_service(CommitMemory, names.COMMIT_MEMORY, commit)
    return hosted.status


def main() -> None:
    run_node("memory_bank", build)


if __name__ == "__main__":
    main()
