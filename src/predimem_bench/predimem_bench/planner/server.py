"""A chat server as a side of `bench planner`. It gets our prompt, and writes as many tokens as our answer has."""

import time
from dataclasses import replace

from predimem.core.errors import InputError
from predimem.core.protocols import Query
from predimem.planner.chat.address import ChatAddress
from predimem.planner.chat.completions import Completions, tokens_in
from predimem.planner.chat.vision_chat import image_parts, messages
from predimem.planner.network import Network
from predimem.planner.prompt import user_content
from predimem_bench.planner.answers import Said
from predimem_bench.planner.sides import CallTiming

TIMEOUT = 3600.0  # seconds; on a CPU a whole bank takes minutes
MARKERS = 4  # tokens around an image, in which servers differ


class Served:
    def __init__(self, address: ChatAddress, network: Network) -> None:
        self.url, self._network = address.url, network
        self._server = Completions(address, TIMEOUT)
        self.model = ""  # as the server names it
        self.tokens: list[tuple[int, int, int]] = []  # of each timed call: read, cached and written

    def require_same_images(self, query: Query) -> None:
        """A server that enlarges or tiles the pictures would do other work than we do."""
        cameras, layout = len(self._network.manifest.cameras), self._network.layout
        bare, whole = (self._ask(each, 1)[1][0] for each in (replace(query, recent=[]), query))
        theirs = (whole - bare) / (len(query.recent) * cameras)
        ours = len(layout.prompt("", [], [0])) - len(layout.prompt("", [], []))
        if abs(theirs - ours) > MARKERS:
            raise InputError(
                f"the server at {self.url} counts {theirs:.0f} tokens for an image, and our planner {ours}; "
                "give both the same model and image size, and have the server report its usage and cut no tiles"
            )

    def time(self, query: Query, said: Said, *, ahead: bool) -> CallTiming:
        """With `ahead`, each frame is sent as it comes, so that the server's cache has all but the newest."""
        early = [replace(query, recent=query.recent[:count]) for count in range(len(query.recent) if ahead else 0)]
        before = tuple(self._ask(so_far, 1)[0] for so_far in early)
        latency, tokens = self._ask(query, len(self._network.layout.answer_ids(*said)))
        self.tokens.append(tokens)
        return CallTiming(before, latency)

    def _ask(self, query: Query, tokens: int) -> tuple[float, tuple[int, int, int]]:
        """The pictures are compressed before the clock starts, and no schema slows the server down."""
        manifest = self._network.manifest
        parts = user_content(manifest.prompt, query, len(manifest.cameras), lambda frame: image_parts(manifest, frame))
        request = {"messages": messages(manifest.prompt.system, parts), "max_tokens": tokens, "ignore_eos": True}
        began = time.perf_counter()
        reply = self._server.send(request)
        seconds = time.perf_counter() - began
        self.model = "".join(filter(str.isprintable, str(reply.get("model", ""))))[:100]
        return seconds, tokens_in(reply)
