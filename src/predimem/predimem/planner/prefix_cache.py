"""The language model's cache, kept from call to call."""

from collections.abc import Hashable, Mapping
from itertools import groupby

import torch
from torch import Tensor

from predimem.core.errors import PrediMemError
from predimem.planner.decoder import Decoder
from predimem.planner.network import Network
from predimem.planner.tokens import Token

MAX_PASS = 1024  # tokens; it bounds the memory that a long prompt needs at once
_BLOCK = 256

Features = Mapping[Hashable, Tensor]


class PrefixCache:
    """Gives the logits after any sequence, and computes only where it departs from the last one."""

    def __init__(self, network: Network) -> None:
        self._head = network.model.lm_head
        self._context = network.language.config.max_position_embeddings
        self._decoder = Decoder(network)
        self._tokens: list[Token] = []
        self._logits: dict[int, Tensor] = {}  # by the length of the sequence that they follow

    def release(self) -> None:
        """Forgets everything, and gives the cache's memory back."""
        self._cut(0)
        self._decoder.cache.release()

    def clear(self) -> None:
        self._cut(0)

    def read(self, tokens: list[Token], features: Features, asked: int = 0) -> None:
        """Brings the cache up to `tokens`, and readies the logits after each of the last `asked`."""
        end = len(tokens)
        if end > self._context:
            raise PrediMemError(
                f"the planner's prompt has {end:,} tokens, and its context holds {self._context:,}; "
                "use fewer cameras, smaller images or --memory recent"
            )
        shared = self._shared(tokens)
        unready = (n - 1 for n in range(end - asked + 1, shared + 1) if n not in self._logits)
        shared = next(unready, shared)
        if shared < end:
            self._cut(shared)
        for start in range(shared, end, MAX_PASS):
            new = tokens[start : start + MAX_PASS]
            stop = start + len(new)
            keep = max(0, stop - max(start, end - asked))
            table = torch.tensor([(token.id, *token.position) for token in new])
            states = self._decoder.run(start, table, _runs(new, features), keep)
            self._tokens += new
            if keep:
                self._logits.update(enumerate(self._head(states).float(), stop - keep + 1))

    def pretend(self, tokens: list[Token]) -> None:
        """For a benchmark: takes the tokens as read. Later passes take their true time, and give nonsense."""
        self._cut(shared := self._shared(tokens))
        self._decoder.cache.fill_with_noise(shared, len(tokens))
        self._tokens = tokens.copy()

    def logits(self, tokens: list[Token], features: Features) -> Tensor:
        self.read(tokens, features, asked=1)
        return self._logits[len(tokens)]

    def _shared(self, tokens: list[Token]) -> int:
        held, count, most = self._tokens, 0, min(len(self._tokens), len(tokens))
        while count + _BLOCK <= most and held[count : count + _BLOCK] == tokens[count : count + _BLOCK]:
            count += _BLOCK
        while count < most and held[count] == tokens[count]:
            count += 1
        return count

    def _cut(self, length: int) -> None:
        del self._tokens[length:]
        self._logits = {n: logits for n, logits in self._logits.items() if n <= length}


def _runs(tokens: list[Token], features: Features) -> list[tuple[int, Tensor]]:
    """The features of each run of placeholders, with its place."""
    runs, at = [], 0
    for image, group in groupby(tokens, lambda token: token.image):
        run = list(group)
        if image is not None:
            runs.append((at, features[image][run[0].patch : run[-1].patch + 1]))
        at += len(run)
    return runs
