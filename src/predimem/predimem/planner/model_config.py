"""What a model's `config.json` says: its family, the keyframes that it can read, and the memory that it needs."""

from dataclasses import dataclass
from typing import Any

from predimem.core.errors import InputError
from predimem.core.notes import MAX_NOTE_LENGTH, MAX_NOTES
from predimem.planner.manifest import Manifest
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH

QWEN = ("qwen3_vl", "qwen3_vl_moe")
SMOL = ("idefics3", "smolvlm")
NATIVE = (*QWEN, *SMOL)  # the families that our decoder and trainer know; any other runs through `generate`
# transformers runs these with code that it fetches from the hub. It does so for FP8 too, which we widen instead.
_FETCHED_KERNELS = ("eetq", "fbgemm_fp8", "gguf", "metal", "mxfp4", "nvfp4")
_SERVE = "To plan with it, serve it and give the server's URL"

CHARACTERS_A_TOKEN = 2  # cautious: English has about four
OTHER_TOKENS = 128  # the chat format and the answer
# Below this many parameters a GPU or a second thread gains little, and one thread gives the same sums in every process.
SMALL_MODEL = 50_000_000
ROOM = 2048  # tokens by which a cache grows


def family_of(config: dict[str, Any], model: object, *, native: bool = False) -> str:
    """Raises for a model that cannot run in this process; with `native`, also for one that only `generate` runs."""
    family = str(config.get("model_type"))
    if family not in NATIVE:
        if native:
            raise InputError(
                f"{model} holds a model of the type {family!r:.40}, and only a Qwen3-VL or a SmolVLM can be trained "
                "or timed here. For other trainers, see `predimem dataset export --format qwen-vl`"
            )
        from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

        if family not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            raise InputError(
                f"{model} holds a model of the type {family!r:.40}, which transformers does not know as a "
                f"vision-language model, and a model's own code is never run. {_SERVE}"
            )
    quantization = config.get("quantization_config")
    if isinstance(quantization, dict) and (method := quantization.get("quant_method")) in _FETCHED_KERNELS:
        raise InputError(f"{model} is quantised with {method}, which needs code from the hub. {_SERVE}")
    return family


@dataclass(frozen=True)
class ModelSizes:
    context: int  # tokens
    side: int  # pixels along each side of an image token
    cached: int  # values that the language model keeps for each token
    features: int  # values that the vision tower gives for each image token
    image_tokens: int = 0  # with the markers around them, where the model's processor decides and not `side`

    @classmethod
    def of(cls, config: dict[str, Any], image_tokens: int = 0) -> "ModelSizes":
        """transformers may leave out a key that has its default value, so the fallbacks are those."""
        try:
            text, vision = config["text_config"], {} if image_tokens else config["vision_config"]
            width, heads = text.get("hidden_size", 4096), text.get("num_attention_heads", 32)
            if image_tokens:
                side, context, levels = 1, 128_000, 1
            elif config["model_type"] in QWEN:
                side = vision.get("patch_size", 16) * vision.get("spatial_merge_size", 2)
                context, levels = 128_000, 1 + len(vision.get("deepstack_visual_indexes", "123"))
            else:
                side, context, levels = vision.get("patch_size", 32) * config.get("scale_factor", 2), 2048, 1
            pairs = 2 * (text.get("num_key_value_heads") or heads) * (text.get("head_dim") or width // heads)
            context = text.get("max_position_embeddings", context)
            sizes = [int(size) for size in (context, side, text.get("num_hidden_layers", 32) * pairs, levels * width)]
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
            sizes = [0]
        if min(sizes) < 1:
            raise InputError("the checkpoint's config.json does not give the model's sizes; copy it again")
        context, side, cached, features = sizes
        return cls(context, side, cached, features, image_tokens)

    def capacity(self, manifest: Manifest) -> int:
        """The keyframes that fit in the context, beside the window and the longest instruction."""
        fitting = (self.context - _text_tokens(manifest)) // self._frame_tokens(manifest) - manifest.spec.window
        if fitting < 1:
            raise InputError(
                f"the planner's context of {self.context:,} tokens has no room for a keyframe; "
                "use fewer cameras, smaller images or a shorter window"
            )
        return min(fitting, manifest.spec.capacity)

    def cache_values(self, manifest: Manifest, keyframes: int) -> int:
        images = (keyframes + manifest.spec.window) * self._frame_tokens(manifest)
        return (images + _text_tokens(manifest) + ROOM) * self.cached + images * self.features

    def _frame_tokens(self, manifest: Manifest) -> int:
        patches = (manifest.image.width // self.side) * (manifest.image.height // self.side)
        return len(manifest.cameras) * (self.image_tokens or patches + 3)


def _text_tokens(manifest: Manifest) -> int:
    wording = sum(len(text or "") for _, text in manifest.prompt)
    wording += len(manifest.notes.rules) + MAX_NOTES * MAX_NOTE_LENGTH if manifest.notes else 0
    return (wording + MAX_INSTRUCTION_LENGTH) // CHARACTERS_A_TOKEN + OTHER_TOKENS
