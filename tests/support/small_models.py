"""Random models shaped like the large ones, and transformers' own way of running them."""

import numpy as np
import PIL.Image
import torch
import transformers

from predimem.core.messages import Frame
from predimem.planner import prompt
from predimem.planner.answer import format_reply
from predimem.planner.manifest import Manifest
from predimem.planner.qwen import QwenNetwork
from predimem.planner.smol import SmolNetwork
from predimem.training.recipe import Recipe
from predimem.training.scratch_model import fit_tokenizer, scratch_network
from support.toy_robot import INSTRUCTION

SUBTASKS = ("done", "say blue", "say red", "watch")
CAMERAS = ("eye", "wrist")
IMAGES = np.random.default_rng(0).integers(0, 256, (20, 2, 32, 48, 3), np.uint8)
FRAMES = [Frame("e", 0, number, dict(zip(CAMERAS, views, strict=True))) for number, views in enumerate(IMAGES)]


def build(config, device, dtype):
    torch.manual_seed(0)
    weights = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.float32).state_dict()
    # Norms start as ones, which would hide a norm in the wrong place.
    weights = {key: value + 0.2 * torch.randn_like(value) * ("norm" in key) for key, value in weights.items()}
    model = transformers.AutoModelForImageTextToText.from_config(config, dtype=dtype)
    model.load_state_dict(weights)
    return model.to(device).eval().requires_grad_(False)


def small_qwen(device="cpu", dtype=torch.float32):
    """Several tokens an image, two-frame patches, DeepStack, and heads that share their keys."""
    recipe = Recipe(
        image={"width": 48, "height": 32},
        vision={"patch": 8, "merge": 2, "width": 16},
        language={"width": 64, "depth": 2, "heads": 4},
    )
    manifest = Manifest(cameras=CAMERAS, image=recipe.image, subtasks=SUBTASKS)
    small = scratch_network(recipe, manifest, [INSTRUCTION])
    config = small.model.config
    config.text_config.num_key_value_heads = 2
    config.vision_config.deepstack_visual_indexes = [0]
    config.vision_config.temporal_patch_size = small.processor.temporal_patch_size = 2
    config.vision_config.initializer_range = config.text_config.initializer_range = 0.15
    return QwenNetwork(build(config, device, dtype), small.tokenizer, small.processor, manifest)


def small_moe(device="cpu", dtype=torch.float32):
    """A Qwen3-VL with a mixture of experts."""
    dense = small_qwen()
    config = dense.model.config.to_dict()
    for part in (config, config["text_config"], config["vision_config"]):
        del part["model_type"]
    config["text_config"] |= {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
    model = build(transformers.Qwen3VLMoeConfig(**config), device, dtype)
    return QwenNetwork(model, dense.tokenizer, dense.processor, dense.manifest)


def small_smol(device="cpu", dtype=torch.float32):
    """Its tokenizer is like a pretrained one: a token for each word, and one for an empty list."""
    manifest = Manifest(cameras=CAMERAS, image={"width": 32, "height": 32}, subtasks=SUBTASKS)
    answers = [" " + format_reply(subtask, listed) for subtask in SUBTASKS for listed in ([], [1, 2])]
    control = ["<end_of_utterance>", "<fake_token_around_image>", "<global-img>", "<image>"]
    tokenizer = fit_tokenizer([INSTRUCTION, manifest.prompt.system, *answers], control)
    sizes = {"intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.15}
    config = transformers.Idefics3Config(
        vision_config={"hidden_size": 32, "image_size": 64, "patch_size": 8, **sizes},
        text_config={"hidden_size": 64, "num_key_value_heads": 2, "vocab_size": len(tokenizer) + 3, **sizes},
        scale_factor=2,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=0,
    )
    processor = transformers.Idefics3ImageProcessorPil(do_image_splitting=False, max_image_size={"longest_edge": 32})
    return SmolNetwork(build(config, device, dtype), tokenizer, processor, manifest)


def plain_logits(network, bank, recent, answer_ids=()):
    """From the prompt as one text, through the image processor and the model's own forward pass."""
    text, pictures = network.manifest.prompt, [view for number in (*bank, *recent) for view in IMAGES[number]]
    if isinstance(network, QwenNetwork):
        image = [{"type": "image"}] * len(CAMERAS)
        user = [{"type": "text", "text": text.task + INSTRUCTION + text.keyframes}, *image * len(bank)]
        user += [{"type": "text", "text": text.recent}, *image * len(recent)]
        turns = [{"role": "system", "content": text.system}, {"role": "user", "content": user}]
        chat = network.tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
        ids = network.tokenizer(chat.replace(prompt.IMAGE_PAD, prompt.IMAGE_PAD * 6))["input_ids"]
        ids = torch.tensor([[*ids, *answer_ids]])
        inputs = network.processor(pictures, return_tensors="pt")
        inputs["mm_token_type_ids"] = (ids == network.model.config.image_token_id).int()
    else:
        frame = f"<fake_token_around_image><global-img>{'<image>' * 4}<fake_token_around_image>" * len(CAMERAS)
        head = f"<|im_start|>System: {text.system}<end_of_utterance>\nUser: {text.task}"
        rest = f"{text.keyframes}{frame * len(bank)}{text.recent}{frame * len(recent)}<end_of_utterance>\nAssistant:"
        ids = torch.tensor([[*network.tokenizer(head + INSTRUCTION + rest)["input_ids"], *answer_ids]])
        squares = [PIL.Image.fromarray(view).resize((32, 32), PIL.Image.Resampling.BILINEAR) for view in pictures]
        inputs = network.processor([squares], do_resize=False, return_tensors="pt")
    if not hasattr(network, "untouched"):
        network.untouched = type(network.model)(network.model.config).eval().requires_grad_(False)
        network.untouched.load_state_dict(network.model.state_dict())
    return network.untouched(input_ids=ids, **inputs).logits[0]
