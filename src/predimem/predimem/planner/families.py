"""The kinds of model that run in this process, as `config.json` names them."""

from typing import Any

from predimem.core.errors import InputError

QWEN = ("qwen3_vl", "qwen3_vl_moe")
SMOL = ("idefics3", "smolvlm")
# transformers runs these with code that it fetches from the hub. It does so for FP8 too, which we widen instead.
_FETCHED_KERNELS = ("eetq", "fbgemm_fp8", "gguf", "metal", "mxfp4", "nvfp4")
_SERVE = "To plan with it, serve it and give the server's URL"


def family_of(config: dict[str, Any], model: object) -> str:
    if (family := config.get("model_type")) not in (*QWEN, *SMOL):
        raise InputError(f"{model} holds a model of the type {family!r:.40}; give a Qwen3-VL or a SmolVLM. {_SERVE}")
    quantization = config.get("quantization_config")
    if isinstance(quantization, dict) and (method := quantization.get("quant_method")) in _FETCHED_KERNELS:
        raise InputError(f"{model} is quantised with {method}, which needs code from the hub. {_SERVE}")
    return str(family)
