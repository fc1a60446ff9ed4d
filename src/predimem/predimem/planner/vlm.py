"""The learned planner: a Qwen3-VL of any size, in this process."""

from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from predimem.errors import InputError
from predimem.messages import Frame
from predimem.observation.images import resize
from predimem.planner.answer import parse_reply
from predimem.planner.decoding import decode
from predimem.planner.network import Network, load_network
from predimem.planner.session import Session
from predimem.protocols import Answer, Nomination, Query

# Below this many parameters a second thread gains nothing, and one thread gives the same sums in every process.
SMALL_MODEL = 50_000_000


class VlmPlanner:
    """Encodes each frame once, keeps the prompt's prefix cached, and tries its last subtask as a draft."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.reset()

    def reset(self) -> None:
        self._session = Session(self._network)
        self._features: dict[Hashable, Tensor] = {}
        self._draft: list[int] = []

    @torch.inference_mode()
    def plan(self, query: Query) -> Answer:
        layout = self._network.layout
        self._encode([*query.keyframes, *query.recent])
        prompt = layout.head(query.instruction)
        layout.add_images(prompt, self._keys(query.keyframes))
        layout.add_window(prompt, self._keys(query.recent))

        def logits(answer: list[int]) -> Tensor:
            tokens = prompt.copy()
            layout.add_text(tokens, answer)
            return self._session.logits(tokens, self._features)

        logits(self._draft)  # one pass yields the states after every token of the draft
        allowed = [subtask for subtask in self._network.manifest.subtasks if subtask not in query.excluded]
        ids, confidence = decode(logits, layout, allowed, len(query.recent))
        text = self._network.tokenizer.decode(ids[:-1], clean_up_tokenization_spaces=False)
        reply = parse_reply(text, len(query.recent))
        self._draft = layout.subtask_ids(reply.subtask)
        return Answer(
            reply.subtask, tuple(Nomination(query.recent[p - 1].number, confidence[p]) for p in reply.positions)
        )

    def _keys(self, frames: Sequence[Frame]) -> list[Hashable]:
        return [(frame.episode, frame.number, camera) for frame in frames for camera in self._network.manifest.cameras]

    def _encode(self, frames: Sequence[Frame]) -> None:
        network, size = self._network, self._network.manifest.image
        try:
            images = [frame.images[camera] for frame in frames for camera in network.manifest.cameras]
        except KeyError as error:
            raise InputError(f"the planner was trained on the camera {error}, which the frames lack") from None
        wanted = dict(zip(self._keys(frames), images, strict=True))
        self._features = {key: features for key, features in self._features.items() if key in wanted}
        if new := [key for key in wanted if key not in self._features]:
            pixels = torch.from_numpy(np.stack([resize(wanted[key], size.width, size.height) for key in new]))
            self._features.update(zip(new, network.see(network.patches(pixels.to(network.model.device))), strict=True))


def load_vlm_planner(folder: Path) -> VlmPlanner:
    """Loads a checkpoint and makes one call, so that the first real one is not slow."""
    network = load_network(folder)
    if network.model.num_parameters() < SMALL_MODEL:
        torch.set_num_threads(1)
    elif torch.cuda.is_available():
        network.model.to("cuda")
    planner = VlmPlanner(network)
    size = network.manifest.image
    blank = np.zeros((size.height, size.width, 3), np.uint8)
    planner.plan(Query("", [], [Frame("", 0, 0, dict.fromkeys(network.manifest.cameras, blank))]))
    planner.reset()
    return planner
