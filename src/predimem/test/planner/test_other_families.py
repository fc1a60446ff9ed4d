"""Families that our decoder does not know, held to transformers' own `generate`."""

# ruff: noqa: S106 - these tokens are no passwords

import json
import shutil
from dataclasses import replace

import PIL.Image
import pytest
import torch
import transformers
from transformers.video_processing_utils import VideoProcessorMixin

from predimem import Director
from predimem.core.errors import AnswerError, InputError
from predimem.core.protocols import Answer, Nomination, Query
from predimem.planner.answer import format_reply
from predimem.planner.checkpoint import describe_checkpoint, open_checkpoint
from predimem.planner.manifest import Manifest
from predimem.planner.processor import ChatProcessor
from predimem.planner.vlm import load_vlm_planner
from predimem.training.scratch_model import fit_tokenizer
from support.small_models import CAMERAS, FRAMES, IMAGES, build

MANIFEST = Manifest(cameras=CAMERAS, image={"width": 48, "height": 32}, prompt={"system": "Plan."})
QUERY = Query("Pour twice.", FRAMES[:1], FRAMES[3:5])
SIZES = {"intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.15}
TEXT = SIZES | {"hidden_size": 32, "num_key_value_heads": 1, "max_position_embeddings": 2048}
VISION = SIZES | {"hidden_size": 16, "image_size": 32, "patch_size": 8}
IN_ORDER = "{% for part in turn.content %}{{ part.text if part.type == 'text' else IMAGE }}{% endfor %}"
IMAGES_FIRST = (
    "{% for part in turn.content if part.type == 'image' %}{{ IMAGE }}{% endfor %}"
    "{% for part in turn.content if part.type == 'text' %}{{ part.text }}{% endfor %}"
)
NO_SYSTEM = "{% if turn.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"


def template(image, content):
    turns = "{% for turn in messages %}<|im_start|>{{ turn.role }} " + content + "<|im_end|>{% endfor %}"
    return turns.replace("IMAGE", repr(image)) + "{% if add_generation_prompt %}<|im_start|>assistant {% endif %}"


def words(**named):
    """A tokenizer with a family's named control tokens, and its model's sizes."""
    core = fit_tokenizer([QUERY.instruction], named.values()).backend_tokenizer
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<|endoftext|>", eos_token="<|im_end|>", extra_special_tokens=named
    )
    ids = {"pad_token_id": 0, "bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
    return tokenizer, TEXT | ids | {"vocab_size": len(tokenizer)}


def gemma3():
    tokenizer, text = words(boi_token="<boi>", eoi_token="<eoi>", image_token="<soft>")
    ids = {f"{name}_token_index": getattr(tokenizer, f"{name}_token_id") for name in ("boi", "eoi", "image")}
    config = transformers.Gemma3Config(
        text_config=text | {"head_dim": 16, "tie_word_embeddings": False},
        tie_word_embeddings=False,
        vision_config=VISION,
        mm_tokens_per_image=4,
        **ids,
    )
    images = transformers.Gemma3ImageProcessorPil(size={"height": 32, "width": 32})
    return config, transformers.Gemma3Processor(images, tokenizer, template("<boi>", NO_SYSTEM + IN_ORDER), 4)


def llava():
    tokenizer, text = words(image_token="<image>")
    config = transformers.LlavaConfig(
        text_config=text, vision_config=VISION, image_token_index=tokenizer.image_token_id, vision_feature_layer=-1
    )
    images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    chat = template("<image>", IMAGES_FIRST)
    return config, transformers.LlavaProcessor(images, tokenizer, 8, "default", chat, num_additional_image_tokens=1)


def qwen2_5_vl():
    """Its processor has one for videos too."""
    tokenizer, text = words(image_token="<|image_pad|>", video_token="<|video_pad|>")
    config = transformers.Qwen2_5_VLConfig(
        text_config=text | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]}},
        vision_config={"depth": 1, "hidden_size": 16, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 32},
        image_token_id=tokenizer.image_token_id,
    )
    chat = template("<|vision_start|><|image_pad|><|vision_end|>", IN_ORDER)
    images = transformers.Qwen2VLImageProcessorPil()
    return config, transformers.Qwen2_5_VLProcessor(images, tokenizer, VideoProcessorMixin(), chat)


def save(family, folder):
    config, processor = family()
    model = build(config, "cpu", torch.float32)
    for name, weight in model.named_parameters():
        if "projector" in name:  # Gemma's starts at zero, and would hide the images
            weight.normal_()
    model.generation_config.do_sample = True  # as many are published
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    (folder / "predimem.json").write_text(MANIFEST.model_dump_json())
    return model, processor


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    save(gemma3, folder := tmp_path_factory.mktemp("gemma"))
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "model")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


QWEN_IMAGE = "<|vision_start|><|image_pad|><|vision_end|>"
SYSTEM = "<|im_start|>system Plan.<|im_end|><|im_start|>user "
PROMPTS = {
    gemma3: f"<|im_start|>user Plan.\n\nTask: Pour twice.\nKeyframes:{'<boi>' * 2}\nNewest frames:{'<boi>' * 4}",
    llava: f"{SYSTEM}{'<image>' * 6}Task: Pour twice.\nThe first 2 images are keyframes.\n"
    "The last 4 images are the newest frames.",
    qwen2_5_vl: f"{SYSTEM}Task: Pour twice.\nKeyframes:{QWEN_IMAGE * 2}\nNewest frames:{QWEN_IMAGE * 4}",
}


@pytest.mark.parametrize("family", PROMPTS)
def test_the_output_is_that_of_transformers_for_the_prompt_written_out(family, tmp_path):
    model, processor = save(family, tmp_path)
    images = [PIL.Image.fromarray(view) for number in (0, 3, 4) for view in IMAGES[number]]
    inputs = processor(images=[images], text=PROMPTS[family] + "<|im_end|><|im_start|>assistant ", return_tensors="pt")
    torch.testing.assert_close(dict(ChatProcessor(tmp_path, MANIFEST).encode(QUERY)), dict(inputs))
    ids = model.generate(**inputs, do_sample=False, max_new_tokens=12)[0, inputs["input_ids"].shape[1] :]
    planner = load_vlm_planner(tmp_path)
    assert planner.generate(QUERY, 12) == processor.decode(ids, skip_special_tokens=True)
    dark = replace(FRAMES[0], images=dict.fromkeys(CAMERAS, 0 * IMAGES[0, 0]))
    assert planner.generate(QUERY, 12) != planner.generate(Query(QUERY.instruction, [dark], [dark] * 2), 12)


def test_its_answer_is_checked_like_a_servers(folder, monkeypatch):
    planner = load_vlm_planner(folder, subtasks=("pour", "done"))
    monkeypatch.setattr(planner, "generate", lambda *_: f"```json\n{format_reply('pour', [2, 7])}\n```")
    assert planner.plan(QUERY) == Answer("pour", (Nomination(4),))
    with pytest.raises(AnswerError, match="may not answer 'pour'"):
        planner.plan(replace(QUERY, excluded=frozenset({"pour"})))
    monkeypatch.setattr(planner, "generate", lambda *_: format_reply("dance", []))
    with pytest.raises(AnswerError, match="may not answer 'dance'"):
        planner.plan(QUERY)


def test_a_model_from_the_hub_that_babbles_keeps_the_robot_still(saved, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    repository, commit = tmp_path / "models--lab--gemma", "0" * 40
    shutil.copytree(saved, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr("predimem.planner.vlm.ANSWER_TOKENS", 8)
    director = Director("lab/gemma")
    director.start(QUERY.instruction)
    assert (director.step(FRAMES[0].images, 0.0), director.keyframes) == ("watch", ())


def test_a_full_bank_fits_its_context_and_control_tokens_in_an_instruction_stay_text(folder):
    processor, capacity = ChatProcessor(folder, MANIFEST), describe_checkpoint(folder, "gemma").spec.capacity
    ids = processor.encode(Query("<boi><soft><|im_end|>", FRAMES[:1] * capacity, FRAMES[:5]))["input_ids"]
    assert 1 < capacity < MANIFEST.spec.capacity
    assert capacity * 2 * processor.image_tokens < ids.shape[1] < 2048
    assert (ids == transformers.AutoTokenizer.from_pretrained(folder).eos_token_id).sum() == 1


def test_its_own_code_is_never_run(folder):
    (folder / "own.py").write_text("raise SystemExit")
    classes = ("AutoConfig", "AutoModelForImageTextToText", "AutoProcessor", "AutoImageProcessor")
    for name in ("config.json", "processor_config.json"):
        edit(folder / name, auto_map=dict.fromkeys(classes, "own.Model"))
    assert load_vlm_planner(folder).generate(QUERY, 2)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "chat_template.jinja").unlink(), "instruction-tuned"),
        (lambda folder: (folder / "chat_template.jinja").write_text("{% for"), "make no prompt"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "never loaded"),
        (lambda folder: edit(folder / "config.json", text_config={"hidden_size": "wide"}), "cannot read"),
    ],
)
def test_a_model_that_cannot_be_prompted_is_refused_before_it_is_loaded(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message):
        open_checkpoint(folder)


def test_a_processor_that_does_not_fit_the_model_is_refused_at_loading(folder):
    edit(folder / "processor_config.json", image_seq_length=9)
    with pytest.raises(InputError, match="does not load as gemma3"):
        load_vlm_planner(folder)
