"""The models that `bench planner` times: Qwen3-VL's published shapes with random weights, or any planner."""

from typing import Any

import torch
import transformers

from predimem.planner import answer, prompt
from predimem.planner.loading import VlmSource
from predimem.planner.manifest import Manifest
from predimem.planner.network import Network
from predimem.planner.qwen import QwenNetwork
from predimem.planner.smol import SmolNetwork
from predimem.planner.weights import explain_out_of_memory, load_network, place
from predimem.training.scratch_model import fit_tokenizer
from predimem_bench.planner.answers import Recording

TWO_CAMERAS = Manifest(cameras=("cam_high", "cam_right_wrist"))

_TEXT = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")
_VISION = ("hidden_size", "intermediate_size", "depth", "num_heads", "deepstack_visual_indexes")
# The values of those keys, the vocabulary's size, and whether the output layer shares the embeddings.
SHAPES: dict[str, tuple[tuple[int, ...], tuple[Any, ...], int, bool]] = {
    "tiny": ((32, 64, 2, 2, 1), (16, 32, 1, 2, [0]), 2048, True),
    "2b": ((2048, 6144, 28, 16, 8), (1024, 4096, 24, 16, [5, 11, 17]), 151_936, True),
    "4b": ((2560, 9728, 36, 32, 8), (1024, 4096, 24, 16, [5, 11, 17]), 151_936, True),
    "8b": ((4096, 12288, 36, 32, 8), (1152, 4304, 27, 16, [8, 16, 24]), 151_936, False),
}


def bench_network(model: str, device: str | None, recording: Recording) -> Network:
    if model.lower() in SHAPES:
        return _random_network(model.lower(), device, recording)
    network = load_network(VlmSource(model).locate()[0], device)
    if network.manifest == Manifest():
        family = QwenNetwork if isinstance(network, QwenNetwork) else SmolNetwork
        network = family(network.model, network.tokenizer, network.processor, TWO_CAMERAS)
    return network


def _random_network(shape: str, device: str | None, recording: Recording) -> Network:
    """It answers in its own words, as the paper's planner does. Its tokenizer has a token for each word."""
    texts = [
        prompt.QWEN.opening(TWO_CAMERAS.prompt),
        *TWO_CAMERAS.prompt.model_dump(exclude_none=True, exclude={"briefs"}).values(),
        "assistant",
    ]
    for episode in recording.episodes:
        texts += [episode.instruction, *(answer.format_reply(*said) for said in episode.answers)]
    tokenizer = fit_tokenizer(texts)
    text, vision, vocabulary, tied = SHAPES[shape]
    token = tokenizer.convert_tokens_to_ids
    rope = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20], "mrope_interleaved": True}
    config = transformers.Qwen3VLConfig(
        text_config=dict(zip(_TEXT, text, strict=True), vocab_size=vocabulary, head_dim=128, rope_parameters=rope),
        vision_config=dict(zip(_VISION, vision, strict=True), out_hidden_size=text[0]),
        tie_word_embeddings=tied,
        image_token_id=token(prompt.IMAGE_PAD),
        vision_start_token_id=token(prompt.IMAGE_START),
        vision_end_token_id=token(prompt.IMAGE_END),
    )
    with torch.device("meta"):
        where, dtype = place(transformers.Qwen3VLForConditionalGeneration(config).num_parameters(), device)
    torch.manual_seed(0)
    with where, explain_out_of_memory(where, "making its weights"):
        model = transformers.AutoModelForImageTextToText.from_config(config, dtype=dtype)
    processor = transformers.Qwen2VLImageProcessorPil(patch_size=16, image_mean=[0.5] * 3, image_std=[0.5] * 3)
    return QwenNetwork(model.eval(), tokenizer, processor, TWO_CAMERAS)
