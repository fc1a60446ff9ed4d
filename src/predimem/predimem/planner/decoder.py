"""The language model's pass over new tokens, with the model's own modules and a cache of ours.

The pass is cut at each attention. The pieces between do not depend on the cache's length, so on a GPU each is a CUDA
graph, whatever the size of the bank.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from predimem.planner import cuda_graphs
from predimem.planner.attention import KeyValues
from predimem.planner.cuda_graphs import Step
from predimem.planner.network import Network

# A pass is padded to the next of these sizes. A longer one keeps the GPU busy without graphs.
GRAPH_ROWS = (8, 32, 64, 96, 128, 160, 192, 256, 320, 384, 512)


class Scratch(NamedTuple):
    """What the pieces read and write, with a row for each token."""

    inputs: Tensor  # (levels, width)
    positions: Tensor  # (3)
    turns: Tensor  # (2, 1, head size): the rotary cosines and signed sines
    hidden: Tensor  # (width)
    queries: Tensor  # (heads, head size)
    pairs: Tensor  # (2, shared heads, head size): keys and values
    attended: Tensor  # (heads, head size)

    def first(self, rows: int) -> "Scratch":
        return Scratch(*(part[:rows] for part in self))


class Decoder:
    @torch.inference_mode()
    def __init__(self, network: Network) -> None:
        self._network, self._language = network, network.language
        self._layers = list(self._language.layers)
        config, self._like = self._language.config, self._language.norm.weight
        self._heads = (config.num_attention_heads, config.num_key_value_heads, self._layers[0].self_attn.head_dim)
        self.cache = KeyValues(len(self._layers), *self._heads, self._like)
        self._graphs: dict[int, list[Step]] = {}
        if cuda_graphs.can_record(self._like.device):
            self._fixed = self._scratch(GRAPH_ROWS[-1])
            # The largest first, so that the others fit in its memory.
            sizes, count = GRAPH_ROWS[::-1], len(self._layers) + 1
            replays = cuda_graphs.record([step for rows in sizes for step in self._pieces(self._fixed.first(rows))])
            self._graphs = {rows: replays[i * count : (i + 1) * count] for i, rows in enumerate(sizes)}

    def run(self, start: int, tokens: Tensor, images: Sequence[tuple[int, Tensor]], keep: int) -> Tensor:
        """Reads tokens that follow the first `start` of the cache, and returns the hidden states of the last `keep`.

        Args:
            tokens: (tokens, 4): each one's id and position.
            images: Features, (tokens, levels, width), each with the index in `tokens` at which they begin.
        """
        count = len(tokens)
        if rows := min((rows for rows in self._graphs if rows >= count), default=0):
            work, pieces = self._fixed.first(count), self._graphs[rows]
            work.inputs.zero_()
        else:
            work = self._scratch(count)
            pieces = self._pieces(work)
        tokens = tokens.to(self._like.device, non_blocking=True)
        work.positions.copy_(tokens[:, 1:])
        work.inputs[:, 0] = self._language.embed_tokens(tokens[:, 0])
        for at, features in images:
            work.inputs[at : at + len(features)] = features
        attend, pairs = self.cache.attention(start, start + count), work.pairs.permute(1, 2, 0, 3)
        for layer, piece in enumerate(pieces[:-1]):
            piece()
            self.cache.write(layer, start, pairs)
            if not keep and layer == len(self._layers) - 1:
                return work.hidden[:0]  # later tokens need only the last layer's keys and values
            work.attended.copy_(attend(layer, work.queries))
        pieces[-1]()
        return _norm(self._language.norm, work.hidden[count - keep :])

    def _scratch(self, rows: int) -> Scratch:
        (heads, shared, size), width = self._heads, self._network.width
        new = self._like.new_zeros
        return Scratch(
            inputs=new((rows, self._network.levels, width)),
            positions=new((rows, 3), dtype=torch.long),
            turns=new((rows, 2, 1, size)),
            hidden=new((rows, width)),
            queries=new((rows, heads, size)),
            pairs=new((rows, 2, shared, size)),
            attended=new((rows, heads, size)),
        )

    def _pieces(self, work: Scratch) -> list[Step]:
        return [partial(self._piece, work, index) for index in range(len(self._layers) + 1)]

    def _piece(self, work: Scratch, index: int) -> None:
        """From the attention of layer `index - 1` to that of layer `index`."""
        hidden, size = work.hidden, self._heads[2]
        if index:
            layer = self._layers[index - 1]
            hidden += layer.self_attn.o_proj(work.attended.flatten(1))
            hidden += layer.mlp(_norm(layer.post_attention_layernorm, hidden)[None])[0]  # experts need a batch
            if index < self._network.levels:
                hidden += work.inputs[:, index]
        else:
            hidden.copy_(work.inputs[:, 0])
            work.turns[:, :, 0] = torch.stack(self._network.rotary(hidden, work.positions), 1)
            work.turns[:, 1, :, : size // 2].neg_()
        if index == len(self._layers):
            return
        attention, normed = self._layers[index].self_attn, _norm(self._layers[index].input_layernorm, hidden)
        cos, sin = work.turns.unbind(1)
        for name, out in (("q", work.queries), ("k", work.pairs[:, 0])):
            heads = getattr(attention, f"{name}_proj")(normed).unflatten(1, (-1, size))
            if norm := getattr(attention, f"{name}_norm", None):
                heads = _norm(norm, heads)
            torch.addcmul(heads * cos, heads.roll(size // 2, -1), sin, out=out)
        work.pairs[:, 1] = attention.v_proj(normed).unflatten(1, (-1, size))


def _norm(module: Any, values: Tensor) -> Tensor:
    """What the module does, in one kernel."""
    return functional.rms_norm(values, module.weight.shape, module.weight, module.variance_epsilon)
