"""A small Qwen3-VL with random weights, and a tokenizer that is fitted to its data and grows with it."""

import json
from collections.abc import Iterable
from typing import Any

import tokenizers
import transformers

from predimem.core.notes import STATUSES
from predimem.planner import answer, prompt
from predimem.planner.manifest import Manifest
from predimem.planner.network import Network
from predimem.planner.qwen import QwenNetwork
from predimem.training.recipe import Recipe

MAX_VOCABULARY = 2048
_PAD = "<|endoftext|>"
_VIDEO_PAD = "<|video_pad|>"
_CHAT_TEMPLATE = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}{{ '\\n' }}"
    "{% if turn.content is string %}{{ turn.content }}{% else %}{% for part in turn.content %}"
    "{{ part.text if part.type == 'text' else '<|vision_start|><|image_pad|><|vision_end|>' }}"
    "{% endfor %}{% endif %}<|im_end|>{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant{{ '\\n' }}{% endif %}"
)


def fit_tokenizer(texts: Iterable[str], whole: Iterable[str] = ()) -> Any:
    """Byte-level BPE, so that it can spell anything. Each word of `texts`, and each text of `whole`, is one token."""
    bytes_ = tokenizers.pre_tokenizers.ByteLevel
    core = tokenizers.Tokenizer(tokenizers.models.BPE())
    core.pre_tokenizer = bytes_(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    control = [
        _PAD,
        prompt.TURN_START,
        prompt.TURN_END,
        prompt.IMAGE_START,
        prompt.IMAGE_END,
        prompt.IMAGE_PAD,
        _VIDEO_PAD,
    ]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=MAX_VOCABULARY,
        special_tokens=[piece for piece in dict.fromkeys([*control, *whole]) if piece],
        initial_alphabet=bytes_.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator([*sorted(set(texts)), answer.COMMA.join("0123456789")], trainer)
    return _wrapped(core)


def _wrapped(core: tokenizers.Tokenizer) -> Any:
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token=_PAD, eos_token=prompt.TURN_END, chat_template=_CHAT_TEMPLATE
    )


def _texts(manifest: Manifest, instructions: Iterable[str]) -> tuple[list[str], list[str]]:
    """The arguments of `fit_tokenizer`."""
    wording = manifest.prompt
    fixed = [prompt.QWEN.opening(wording), wording.keyframes, wording.recent, prompt.QWEN.closing]
    texts = [*instructions, *map(answer.escape, manifest.subtasks)]
    fixed += [answer.OPEN, answer.MIDDLE, answer.CLOSE]
    if notes := manifest.notes:
        texts += [text for change in notes.changes or () for text in (answer.escape(change), f" {change}")]
        fixed += [*notes.fixed_pieces(), answer.STATUS, *(status + answer.NOTES for status in STATUSES)]
        fixed += [answer.NEXT_NOTE, answer.LAST_NOTE]
    return texts, fixed


def _with_whole(state: dict[str, Any], manifest: Manifest, fixed: Iterable[str] = ()) -> Any:
    """Each of these is one token, and so is each note in a prompt: a small model is slow to pair a key with a value."""
    vocabulary, added, notes = state["model"]["vocab"], state["added_tokens"], manifest.notes
    shown = (
        [f" {notes.shown(key, value)}" for key, values in notes.values().items() for value in values] if notes else []
    )
    for pieces, special in ((fixed, True), (shown, False)):
        for piece in sorted({*pieces} - {"", *(token["content"] for token in added)}):
            number = vocabulary.setdefault(piece, len(vocabulary))
            added.append(added[0] | {"id": number, "content": piece, "special": special})
    return _wrapped(tokenizers.Tokenizer.from_str(json.dumps(state)))


def with_new_words(network: Network, instructions: Iterable[str]) -> QwenNetwork:
    """Each word and fixed piece that it lacks becomes one token. All that it knew is spelt as before."""
    core, (texts, fixed) = network.tokenizer.backend_tokenizer, _texts(network.manifest, instructions)
    state = json.loads(core.to_str())
    vocabulary, merges = state["model"]["vocab"], [tuple(pair) for pair in state["model"]["merges"]]
    words = {word for text in texts for word, _ in core.pre_tokenizer.pre_tokenize_str(text)}
    spelling = core.model
    for word in sorted(word for word in words if not word[-1].isdigit()):
        # A merge that comes last applies only where no older one does.
        while len(pieces := [piece.value for piece in spelling.tokenize(word)]) > 1:
            merges.append((pieces[0], pieces[1]))
            vocabulary.setdefault(pieces[0] + pieces[1], len(vocabulary))
            spelling = tokenizers.models.BPE(vocabulary, merges)
    state["model"]["merges"] = merges
    tokenizer = _with_whole(state, network.manifest, fixed)
    network.model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    return QwenNetwork(network.model, tokenizer, network.processor, network.manifest)


def scratch_network(recipe: Recipe, manifest: Manifest, instructions: Iterable[str]) -> QwenNetwork:
    tokenizer = fit_tokenizer(*_texts(manifest, instructions))
    if manifest.notes:
        tokenizer = _with_whole(json.loads(tokenizer.backend_tokenizer.to_str()), manifest)
    vision, language, size = recipe.vision, recipe.language, recipe.image
    head = language.width // language.heads
    third = head // 2 // 3
    token = tokenizer.convert_tokens_to_ids
    config = transformers.Qwen3VLConfig(
        vision_config={
            "depth": vision.depth,
            "hidden_size": vision.width,
            "intermediate_size": 4 * vision.width,
            "num_heads": vision.heads,
            "patch_size": vision.patch,
            "temporal_patch_size": 1,
            "spatial_merge_size": vision.merge,
            "out_hidden_size": language.width,
            "num_position_embeddings": (max(size.width, size.height) // vision.patch) ** 2,
            "deepstack_visual_indexes": [],
        },
        text_config={
            "vocab_size": len(tokenizer),
            "hidden_size": language.width,
            "intermediate_size": 2 * language.width,
            "num_hidden_layers": language.depth,
            "num_attention_heads": language.heads,
            "num_key_value_heads": language.heads,
            "head_dim": head,
            "initializer_range": 0.04,
            "pad_token_id": tokenizer.pad_token_id,
            "eos_token_id": tokenizer.eos_token_id,
            # The stock base of 500,000 would leave a small head few frequencies that turn within a short prompt.
            "rope_parameters": {
                "rope_type": "default",
                "rope_theta": 2000.0,
                "mrope_section": [head // 2 - 2 * third, third, third],
                "mrope_interleaved": True,
            },
        },
        image_token_id=token(prompt.IMAGE_PAD),
        video_token_id=token(_VIDEO_PAD),
        vision_start_token_id=token(prompt.IMAGE_START),
        vision_end_token_id=token(prompt.IMAGE_END),
    )
    processor = transformers.Qwen2VLImageProcessorPil(
        size={"shortest_edge": size.width * size.height, "longest_edge": size.width * size.height},
        patch_size=vision.patch,
        temporal_patch_size=1,
        merge_size=vision.merge,
        image_mean=[0.5] * 3,
        image_std=[0.5] * 3,
    )
    return QwenNetwork(transformers.Qwen3VLForConditionalGeneration(config), tokenizer, processor, manifest)
