"""The `memory_bank` node."""

import array
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sensor_msgs.msg import CompressedImage
from std_srvs.srv import Trigger

from predimem.core.errors import AnswerError, RefusedError
from predimem.core.messages import Bank
from predimem.core.notes import UNDER_WAY, NoteUpdate, clean_answer
from predimem.core.protocols import Doubt, Nomination
from predimem.memory import status
from predimem.memory.bank import RECALL
from predimem.memory.service import MemoryService, MemoryUnavailableError
from predimem_interfaces.msg import Note
from predimem_interfaces.srv import CommitMemory, EditMemory, EditNote, ReadMemory, ShowMemory
from predimem_ros import convert, names
from predimem_ros.heartbeat import NodeStatus, publish_status
from predimem_ros.host import host
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], NodeStatus]:
    journals, pauses = member.options.journals, not member.options.find_suite().actions.synchronous
    name = member.options.memory_name
    memory = MemoryService(member.settings, Path(journals) if journals else None, RECALL, pauses=pauses, name=name)
    hosted = host(member, memory, Ports(member, memory.inputs, [Bank]))

    # Both services catch up first: after a restart in lockstep, the planner's turn comes before this node's next.
    def read(request: ReadMemory.Request, response: ReadMemory.Response) -> ReadMemory.Response:
        hosted.catch_up()
        try:
            view = memory.read(request.episode, request.have)
        except MemoryUnavailableError as error:
            return ReadMemory.Response(error=str(error))
        frames = [convert.frame_to_ros(frame) for frame in view.frames]
        noted = view.notes and vars(view.notes) | {"notes": [Note(**vars(note)) for note in view.notes.notes]}
        asked = {"question": view.question, "waived": list(view.waived), "answered": view.answered}
        return ReadMemory.Response(
            keyframes=view.keyframes, recent=view.recent, frames=frames, keeps_notes=bool(noted), **asked, **noted or {}
        )

    def commit(request: CommitMemory.Request, response: CommitMemory.Response) -> CommitMemory.Response:
        hosted.catch_up()
        if len(request.nominations) != len(request.confidences):
            memory.counters["malformed_requests"] += 1
            return CommitMemory.Response(error="each nomination needs one confidence")
        try:
            said = clean_answer(request.status or UNDER_WAY, request.notes)
            update = NoteUpdate(request.instruction, request.subtask, *said) if request.subtask else None
            nominations = list(map(Nomination, request.nominations, request.confidences))
            doubt = Doubt(request.doubt_kind, request.doubt) if request.doubt else None
            memory.commit(request.episode, request.seen, nominations, update, doubt)
        except (MemoryUnavailableError, AnswerError) as error:
            return CommitMemory.Response(error=str(error))
        hosted.poke()
        return response

    def grant(act: Callable[[Any], None], request: Any, response: Any) -> Any:
        try:
            act(request)
        except RefusedError as error:
            response.message = str(error)
            return response
        hosted.poke()
        response.success = True
        return response

    for kind, service, act in (
        (EditMemory, names.PIN, lambda request: memory.edit(request.episode, request.frame, pin=True)),
        (EditMemory, names.DROP, lambda request: memory.edit(request.episode, request.frame, pin=False)),
        (EditNote, names.EDIT_NOTE, lambda request: memory.edit_note(request.change)),
        (Trigger, names.GO_ON, lambda _: memory.go_on()),
    ):
        member.node.create_service(kind, service, partial(grant, act))
    member.node.create_service(ShowMemory, names.SHOW_MEMORY, partial(_show, memory))
    publish_status(member.node, status.TOPIC, memory.status)
    member.node.create_service(ReadMemory, names.READ_MEMORY, read)
    member.node.create_service(CommitMemory, names.COMMIT_MEMORY, commit)
    return lambda: replace(hosted.status(), fault=memory.fault)


def _show(memory: MemoryService, request: ShowMemory.Request, _: ShowMemory.Response) -> ShowMemory.Response:
    """It does not catch up: in lockstep, looking must not change when the memory takes its inputs."""
    if not len(request.frames) == len(request.cameras) <= status.MAX_PICTURES:
        return ShowMemory.Response(error=f"ask for at most {status.MAX_PICTURES} frames, each with one camera")
    jpegs = map(partial(memory.picture, request.episode), request.frames, request.cameras)
    return ShowMemory.Response(pictures=[CompressedImage(format="jpeg", data=array.array("B", jpeg)) for jpeg in jpegs])


def main() -> None:
    run_node("memory_bank", build)


if __name__ == "__main__":
    main()
