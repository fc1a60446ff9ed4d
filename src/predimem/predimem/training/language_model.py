"""The language model learns to answer, over the frozen tower's features."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from predimem.core.notes import COUNTS
from predimem.planner.constrained_decoding import choose_subtask
from predimem.planner.network import Network
from predimem.training.calls import TrainingCall, draw_episode, replay_episode
from predimem.training.corpus import UNTAUGHT, Corpus, CorpusEpisode
from predimem.training.distributed import Ranks
from predimem.training.features import Features
from predimem.training.fit import Objective, Scores
from predimem.training.note_calls import NoteCalls
from predimem.training.packing import IGNORE, Batch, Packed, Packer, collate
from predimem.training.paraphrases import Paraphrases
from predimem.training.recipe import Language, Recipe
from predimem.training.rehearsal import Rehearsal

MAX_VALIDATION_EPISODES = 48
VALIDATION_CALLS = 12  # in one sequence, at most
VALIDATION_TOKENS = 2048  # in one sequence, unless training's are longer
REHEARSED = 0.5  # the share of sequences that a planner which trains on takes from its old episodes
NOISES = 4099  # vectors to choose from; a prime
SCORES = ("text_loss", "predictive_loss", "subtask_right", "subtask_chosen", "positions_right")
NOTE_SCORES = ("status_right", "notes_right")


class PredictiveHead(nn.Sequential):
    """The predictive-coding head: from a frame's hidden states, the frozen tower's output for the next frames.

    For training only; no checkpoint holds it.
    """

    def __init__(self, width: int, frames: int = 1) -> None:
        super().__init__(nn.Linear(width, width), nn.GELU(), nn.Linear(width, frames * width))

    def loss(self, states: Tensor, next_features: Tensor) -> Tensor:
        """`MSE + 1 - cos` from (tokens, width) to (tokens, frames, width), with no gradient into the target."""
        if not len(states):
            return self(states).sum()  # type: ignore[no-any-return]  # zero; but DDP wants a gradient for the head
        predicted, target = self(states).float().view_as(next_features), next_features.detach().float()
        return functional.mse_loss(predicted, target) + 1 - functional.cosine_similarity(predicted, target, -1).mean()


class LanguageWithHeads(nn.Module):
    """The language model, and the heads that are dropped afterwards."""

    def __init__(self, network: Network, recipe: Recipe, subtasks: int) -> None:
        super().__init__()
        self.language = network.language
        self.lm_head = network.model.lm_head
        self.predictive = PredictiveHead(network.width, recipe.language.predict_frames)
        # From scratch, the answer alone is too sparse a signal; so each frame is also asked for its own labels.
        self.frame_subtask = nn.Linear(network.width, subtasks)
        self.frame_listed = nn.Linear(network.width, recipe.spec.window + 1)
        if recipe.language.following_weight:
            # The arm soon gives the current subtask away. What comes after it must be read from memory.
            self.frame_following = nn.Linear(network.width, subtasks)
        if notes := network.manifest.notes:
            self.frame_noted = nn.Linear(network.width, len(notes.changes or ()) + 1)
        self._network, self._stage = network, recipe.language

    def forward(
        self, batch: Batch, now: Tensor, then: Tensor, shares: Sequence[float] = (1, 1, 1, 1)
    ) -> dict[str, Tensor]:
        """Each loss is a mean, and `shares` has this pass's part of the step's rows, in `Packed.rows`' order."""
        states = self._network.read(batch.ids, batch.positions, now, mask=batch.mask)
        asked = batch.targets != IGNORE
        logits = self.lm_head(states[asked]).float()
        text = functional.cross_entropy(logits, batch.targets[asked])
        seen = states[batch.ids == self._network.model.config.image_token_id]
        if self._stage.unit_targets:
            then = functional.rms_norm(then.float(), then.shape[-1:])
        predictive = self.predictive.loss(seen[batch.has_next], then[batch.has_next])
        frame = shares[2] * functional.cross_entropy(self.frame_subtask(seen), batch.subtask)
        frame = frame + shares[3] * functional.cross_entropy(self.frame_listed(seen), batch.listed)
        if self._network.manifest.notes:
            frame = frame + shares[2] * functional.cross_entropy(self.frame_noted(seen), batch.noted)
        loss = shares[0] * text + shares[1] * self._stage.predictive_weight * predictive
        if self._stage.following_weight:
            following = functional.cross_entropy(self.frame_following(seen), batch.following)
            loss = loss + shares[2] * self._stage.following_weight * following
        return {
            "loss": loss + self._stage.frame_weight * frame,
            "text": text.detach(),
            "predictive": predictive.detach(),
            "logits": logits.detach(),
        }


class CallSampler:
    """The calls that the language model is trained and scored on."""

    def __init__(  # noqa: PLR0913, PLR0917
        self,
        network: Network,
        corpus: Corpus,
        features: Features,
        recipe: Recipe,
        ranks: Ranks,
        rehearsal: Rehearsal | None = None,
    ) -> None:
        rehearsal = rehearsal or Rehearsal(corpus.subtasks)
        self._network, self._features, self._recipe, self._ranks = network, rehearsal.after(features), recipe, ranks
        self._subtasks = rehearsal.subtasks
        self._paraphrases = Paraphrases(recipe.paraphrases, self._subtasks)
        words = network.manifest.notes
        self._packer = Packer(network.layout, self._subtasks, len(recipe.cameras), recipe.prompt.steady, words)
        self._noted = noted = words and NoteCalls(recipe, words, self._subtasks, (*corpus.training, *rehearsal.clips))
        self._scores = SCORES + NOTE_SCORES if noted else SCORES

        def prepared(clip: CorpusEpisode) -> CorpusEpisode:
            return _ahead(noted.prepared(clip) if noted else clip, recipe.lead)

        self._clips = list(map(prepared, corpus.training))
        self._looks = [corpus.looks_of(clip) for clip in self._clips] + [[prepared(clip)] for clip in rehearsal.clips]
        old = REHEARSED * bool(rehearsal.clips)
        self._weights = np.concatenate([(1 - old) * _shares(self._clips), old * _shares(rehearsal.clips)])
        self._frames = sum(len(clip.taught) for clip in self._clips)
        self._noise = torch.randn(NOISES, network.width, generator=torch.Generator().manual_seed(0)).to(ranks.device)
        held_out = corpus.held_out[:MAX_VALIDATION_EPISODES]
        self._exam = [packed for clip in held_out for packed in self._replay(prepared(clip))]
        self.calls = sum(len(packed.branches) for packed in self._exam)

    def stage(self) -> Language:
        """The recipe's, with its epochs turned into steps. An epoch has as many calls as the data has frames."""
        stage = self._recipe.language
        if stage.epochs is None:
            return stage
        calls = np.mean([len(packed.branches) for packed in self._draw(np.random.default_rng(0), 64)])
        steps = math.ceil(stage.epochs * self._frames / (calls * stage.batch))
        return stage.model_copy(update={"steps": steps})

    def baseline(self) -> float:
        """The share of held-out calls that the commonest subtask under their instruction would get right."""
        seen: dict[str, Counter[int]] = defaultdict(Counter)
        for clip in self._clips:
            for span in clip.spans:
                seen[clip.instruction_at(span.start)].update(clip.subtasks[np.intersect1d(clip.taught, span)].tolist())
        anywhere = sum(seen.values(), Counter[int]())
        right = 0
        for packed in self._exam:
            instruction = packed.branches[0][0].instruction or packed.clip.instruction
            ((commonest, _),) = (seen.get(instruction) or anywhere).most_common(1)
            right += sum(call.subtask == commonest for call, _, _ in packed.branches)
        return right / max(self.calls, 1)

    def objective(self, module: nn.Module, micro_batch: int, *, padded: bool = False) -> Objective:
        """`padded` gives passes one length, as compiled layers need."""
        stage = self._recipe.language

        def passes(rng: np.random.Generator) -> Iterator[tuple[tuple[Any, ...], bool]]:
            # Every process draws the whole batch, so that it does not depend on their number.
            own = self._ranks.share(self._draw(rng, stage.batch))
            groups = [own[start : start + micro_batch] for start in range(0, len(own), micro_batch)]
            rows = np.array([np.sum([packed.rows() for packed in group], axis=0) for group in groups])
            shares = rows / np.maximum(self._ranks.sum(rows.sum(axis=0).tolist()), 1)
            salt = int(rng.integers(1, NOISES))
            for group, share in zip(groups, shares, strict=True):
                batch, now, then = self._inputs(group, stage.tokens if padded else 1)
                yield (batch, self._blurred(batch, now, salt), then, share.tolist()), group is groups[-1]

        return Objective(
            "language model",
            passes,
            lambda: self._validate(module),
            stage.optimizer,
            stage.schedule,
            stage.validations,
        )

    def _draw(self, rng: np.random.Generator, count: int) -> list[Packed]:
        chosen = (self._looks[index] for index in rng.choice(len(self._looks), count, p=self._weights))
        clips = [self._reworded(looks[rng.integers(len(looks))], rng) for looks in chosen]
        tokens = self._recipe.language.tokens
        draw = self._noted.draw if self._noted else partial(draw_episode, recipe=self._recipe)
        return [self._packer.pack(clip, *draw(clip, rng=rng), tokens) for clip in clips]

    def _reworded(self, clip: CorpusEpisode, rng: np.random.Generator) -> CorpusEpisode:
        """A count may refer to the instruction's digits, and a brief is found by its very words."""
        exact = self._recipe.prompt.briefs or any(change.endswith(COUNTS) for _, change in clip.notes)
        if exact or not self._recipe.reword or rng.random() >= self._recipe.reword:
            return clip
        vary = partial(self._paraphrases.vary, rng=random.Random(rng.random()))
        later = tuple((start, vary(text)) for start, text in clip.instructions)
        return replace(clip, instruction=vary(clip.instruction), instructions=later)

    def _replay(self, clip: CorpusEpisode) -> Iterator[Packed]:
        budget = max(self._recipe.language.tokens, VALIDATION_TOKENS)
        for bank, replayed in self._noted.replay(clip) if self._noted else replay_episode(clip, self._recipe):
            calls = list(replayed)
            while calls:
                yield (packed := self._packer.pack(clip, bank, calls[:VALIDATION_CALLS], budget))
                del calls[: len(packed.branches)]

    def _inputs(self, sequences: Sequence[Packed], multiple: int = 1) -> tuple[Batch, Tensor, Tensor]:
        """The batch, its image tokens' features, and those of the same camera's next frames in time."""
        batch = collate(sequences, self._network.tokenizer.pad_token_id or 0, self._ranks.device, multiple)
        steps = np.arange(self._recipe.language.predict_frames + 1)
        where = np.repeat(batch.where.cpu().numpy()[..., None], len(steps), 2)
        where[0] += np.minimum(steps, batch.left.cpu().numpy()[:, None])
        features = torch.unflatten(self._features(where.reshape(3, -1)).to(self._ranks.device), 0, where.shape[1:])
        return batch, features[:, 0], features[:, 1:, 0]

    def _blurred(self, batch: Batch, features: Tensor, salt: int) -> Tensor:
        """Within a step, an image has the same noise wherever it stands, and in whichever process."""
        if not (share := self._recipe.noise.features):
            return features
        frames, cameras, patches = batch.where
        noise = self._noise[((frames * 67 + cameras) * 1031 + patches + 1) * salt % NOISES]
        return features + share * features.square().mean(-1, keepdim=True).sqrt() * noise[:, None]

    def _validate(self, module: nn.Module) -> Scores:
        """Back-to-back calls over held-out episodes, given the labelled bank and the right answer so far."""
        if not self._exam:
            return {}
        own, totals = self._ranks.share(self._exam), np.zeros(len(self._scores))
        for packed in own:
            totals += np.sum(list(self._mark(module, packed)), axis=0)
        # A sharded model runs only when all processes run it.
        if len(own) * self._ranks.size < len(self._exam):
            module(*self._inputs(self._exam[:1]))
        sums = zip(self._scores, self._ranks.sum(totals.tolist()), strict=True)
        return {name: total / self.calls for name, total in sums}

    def _mark(self, module: nn.Module, packed: Packed) -> Iterator[list[float]]:
        batch, now, then = self._inputs([packed])
        out, asked = module(batch, now, then), batch.targets != IGNORE
        for index, (call, _, _) in enumerate(packed.branches):
            rows = batch.branch[asked] == index
            logits, targets = out["logits"][rows], batch.targets[asked][rows]
            right = logits.argmax(1) == targets
            subtask, *rest = (part.all() for part in right.tensor_split(self._parts(call)))
            marks = (subtask, self._chooses(logits, call.subtask), *rest)
            yield [float(value) for value in (out["text"], out["predictive"], *marks)]

    def _parts(self, call: TrainingCall) -> list[int]:
        """Where in its answer the positions begin; and with notes, the status and the notes."""
        layout = self._network.layout
        subtask = len(layout.subtask_ids(self._subtasks[call.subtask]))
        starts = [len(layout.list_ids((), closed=False))]
        if call.status:
            starts.append(len(layout.list_ids(call.positions, closed=False)) + 1)
            starts.append(len(layout.status_ids(call.positions, call.status, more=True)) - 1)
        return [subtask + start for start in starts]

    def _chooses(self, logits: Tensor, subtask: int) -> bool:
        """Whether the planner, which is held to the listed subtasks, would name this one."""
        layout, listed = self._network.layout, self._network.manifest.subtasks
        # Once it has left the right answer these logits are not its own, but it is wrong whatever follows.
        chosen, _ = choose_subtask(lambda ids: logits[min(len(ids), len(logits) - 1)], layout, listed)
        return chosen == layout.subtask_ids(self._subtasks[subtask])


def _shares(clips: Sequence[CorpusEpisode]) -> NDArray[np.float64]:
    """A long episode has more decisions to learn."""
    weights = np.array([len(clip.taught) * clip.emphasis for clip in clips], np.float64)
    return weights / (weights.sum() or 1)


def _ahead(clip: CorpusEpisode, frames: int) -> CorpusEpisode:
    now, later = clip.subtasks, clip.subtasks[np.minimum(np.arange(len(clip)) + frames, len(clip) - 1)]
    return replace(clip, subtasks=np.where((now == UNTAUGHT) | (later == UNTAUGHT), now, later))
