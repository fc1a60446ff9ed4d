"""The memory's two services, as the planner's loop wants them: calls that block, up to a deadline."""

import time
from collections.abc import Collection, Sequence
from typing import Any

import rclpy
from rclpy.client import Client
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from predimem.core.notes import Note, NotesView, NoteUpdate
from predimem.core.protocols import Doubt, Nomination
from predimem.memory.service import EPISODE_OVER, MemoryUnavailableError, MemoryView
from predimem_interfaces.srv import CommitMemory, ReadMemory
from predimem_ros import convert, names

FIRST_WAIT = 1.0  # seconds before a request is sent again; each wait is twice the last
NEW_SERVER_WAIT = 0.15  # the same for a server that has just appeared, and may not hear this client yet
PAUSE = 0.05


class MemoryClient:
    """Spins a hidden node of its own in the caller's thread, so it works from a callback and from a worker alike."""

    def __init__(self, owner: Node, deadline: float) -> None:
        self._deadline = deadline
        self._node = rclpy.create_node(
            f"_{owner.get_name()}_memory",
            context=owner.context,
            namespace=owner.get_namespace(),
            use_global_arguments=False,
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._executor = SingleThreadedExecutor(context=owner.context)
        self._executor.add_node(self._node)
        self._read = self._node.create_client(ReadMemory, names.READ_MEMORY)
        self._commit = self._node.create_client(CommitMemory, names.COMMIT_MEMORY)

    def read(self, episode: str, have: Collection[int]) -> MemoryView:
        view = self._call(self._read, ReadMemory.Request(episode=episode, have=list(have)))
        notes = tuple(Note(note.key, note.value, note.frame, note.age) for note in view.notes)
        noted = NotesView(view.instruction, notes, tuple(view.ages), view.subtask)
        frames = tuple(map(convert.frame_from_ros, view.frames))
        asked = view.question, tuple(view.waived), view.answered
        return MemoryView(
            tuple(view.keyframes), tuple(view.recent), frames, noted if view.keeps_notes else None, *asked
        )

    def commit(
        self,
        episode: str,
        seen: int,
        nominations: Sequence[Nomination],
        update: NoteUpdate | None = None,
        doubt: Doubt | None = None,
    ) -> None:
        frames, confidences = [int(n.frame) for n in nominations], [float(n.confidence) for n in nominations]
        request = CommitMemory.Request(
            episode=episode, seen=seen, nominations=frames, confidences=confidences, **(vars(update) if update else {})
        )
        if doubt:
            request.doubt, request.doubt_kind = doubt.text, doubt.kind
        self._call(self._commit, request)

    def _call(self, client: Client, request: object) -> Any:
        """Asks until it is answered without an error. Both services may be asked twice."""
        end, wait = time.monotonic() + self._deadline, FIRST_WAIT
        problem = f"memory_bank did not answer within {self._deadline:g} s"
        servers = self._node.count_services(client.srv_name)
        while (left := end - time.monotonic()) > 0 and self._node.context.ok():
            if client.service_is_ready():
                call, again = client.call_async(request), time.monotonic() + min(wait, left)
                # Not spin_until_future_complete: each call of it leaves tasks that every later one runs and renews.
                while not call.done() and (rest := again - time.monotonic()) > 0 and self._node.context.ok():
                    self._executor.spin_once(min(rest, PAUSE))
                    # A killed server stays in the graph for a while, and its successor never gets this request.
                    if not call.done() and (count := self._node.count_services(client.srv_name)) != servers:
                        servers, wait, again = count, NEW_SERVER_WAIT / 2, 0
                if not call.done():
                    client.remove_pending_request(call)
                    wait = min(2 * wait, 4 * FIRST_WAIT)
                elif not (problem := call.result().error):
                    return call.result()
                elif problem == EPISODE_OVER:
                    break
            time.sleep(PAUSE)
        raise MemoryUnavailableError(problem)
