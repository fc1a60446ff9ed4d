"""The language model's cache, kept from call to call."""

from collections.abc import Hashable, Mapping, Sequence

import torch
import transformers
from torch import Tensor

from predimem.planner.network import Network
from predimem.planner.tokens import Token


class Session:
    """Gives the logits after any sequence, and computes only where it departs from the last one."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._cache = transformers.DynamicCache(config=network.model.config.text_config)
        self._tokens: list[Token] = []
        self._states: list[Tensor] = []

    def logits(self, tokens: Sequence[Token], features: Mapping[Hashable, Tensor]) -> Tensor:
        shared = 0
        for held, wanted in zip(self._tokens, tokens, strict=False):
            if held != wanted:
                break
            shared += 1
        if shared < len(tokens):
            self._extend(shared, tokens[shared:], features)
        logits: Tensor = self._network.model.lm_head(self._states[len(tokens) - 1])
        return logits.float()

    def _extend(self, shared: int, new: Sequence[Token], features: Mapping[Hashable, Tensor]) -> None:
        if shared < len(self._tokens):
            self._cache.crop(shared - len(self._tokens))
        del self._tokens[shared:], self._states[shared:]
        device = self._network.model.device
        seen = [features[token.image][token.patch] for token in new if token.image is not None]
        states = self._network.read(
            torch.tensor([[token.id for token in new]], device=device),
            torch.tensor([[token.position for token in new]], device=device),
            torch.stack(seen) if seen else torch.empty(0, 1, self._network.width, device=device),
            cache=self._cache,
        )
        self._tokens += new
        self._states += states[0].unbind()
