"""Plain models, adapters and hub names."""

import json
import shutil

import huggingface_hub
import pytest
import safetensors.torch
import torch
import transformers

from predimem.core.errors import InputError, PrediMemError
from predimem.core.protocols import Query
from predimem.planner import vlm, weights
from predimem.planner.prompt import IMAGE_PAD, MAX_INSTRUCTION_LENGTH
from predimem.planner.weights import load_network
from predimem.runtime.registry import find_planner
from predimem.training.pretrained import find_model
from predimem.training.scratch_model import fit_tokenizer
from support.small_models import FRAMES, plain_logits, small_moe, small_qwen, small_smol
from support.toy_robot import INSTRUCTION


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    small_qwen().save(folder)
    return folder


@pytest.fixture(scope="module")
def trained(base, tmp_path_factory):
    """An adapter's folder, and the logits that peft gives with it."""
    peft = pytest.importorskip("peft")
    network, folder = load_network(base), tmp_path_factory.mktemp("adapter")
    config = peft.LoraConfig(r=2, target_modules=["q_proj", "down_proj", "qkv"], init_lora_weights=False)
    network.untouched = peft.get_peft_model(network.model, config).eval().requires_grad_(False)
    network.untouched.save_pretrained(folder)
    return folder, plain_logits(network, [0], [1, 2])


@pytest.fixture
def adapter(trained, tmp_path):
    return shutil.copytree(trained[0], tmp_path / "adapter")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_an_adapter_is_merged_into_its_base(base, trained):
    folder, expected = trained
    torch.testing.assert_close(plain_logits(load_network(folder), [0], [1, 2]), expected, atol=1e-3, rtol=0)
    assert (plain_logits(load_network(base), [0], [1, 2]) - expected).abs().max() > 0.1
    assert find_planner(str(folder)).describe().sha256 != find_planner(str(base)).describe().sha256


def test_an_adapter_may_bring_its_own_manifest(adapter):
    (adapter / "predimem.json").write_text('{"cameras": ["wrist"], "image": {"width": 16, "height": 16}}')
    assert find_planner(str(adapter)).describe().cameras == ("wrist",)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"base_model_name_or_path": "/home/them/base"}, "set base_model_name_or_path"),
        ({"peft_type": "PROMPT_TUNING"}, "give a LoRA adapter"),
        ({"target_modules": ["q_proj", "k_proj"]}, "does not fit its base model"),
        ({"r": 3}, "does not load"),
    ],
)
@pytest.mark.filterwarnings("ignore:Found missing adapter keys")
def test_an_unfit_adapter_is_refused(adapter, changes, message):
    edit(adapter / "adapter_config.json", **changes)
    with pytest.raises(InputError, match=message):
        find_planner(str(adapter)).load()


def test_a_pickled_adapter_is_never_loaded(adapter):
    (adapter / "adapter_model.safetensors").rename(adapter / "adapter_model.bin")
    with pytest.raises(InputError, match="pickled weights are never loaded"):
        find_planner(str(adapter)).describe()


def test_another_kind_of_model_is_named(base, tmp_path):
    edit(shutil.copytree(base, tmp_path / "other") / "config.json", model_type="llama")
    with pytest.raises(InputError, match="'llama', which transformers does not know as a vision-language model"):
        find_planner(str(tmp_path / "other")).describe()


def test_no_kernel_comes_from_the_hub_even_where_the_checkpoint_asks(base, tmp_path):
    edit(shutil.copytree(base, tmp_path / "asks") / "config.json", attn_implementation="lab/attention")
    model = load_network(tmp_path / "asks").model
    assert (model.use_kernels, model.config.text_config._attn_implementation) == (False, "sdpa")


def test_fp8_weights_are_widened_since_their_kernel_is_the_hubs(base, tmp_path, monkeypatch):
    folder = shutil.copytree(base, tmp_path / "fp8")
    tensors = safetensors.torch.load_file(folder / "model.safetensors")
    for key in [key for key in tensors if key.endswith("_proj.weight")]:
        tensors[f"{key}_scale_inv"] = torch.full([size // 16 for size in tensors[key].shape], 0.25)
        tensors[key] = (4 * tensors[key]).to(torch.float8_e4m3fn)
    safetensors.torch.save_file(tensors, folder / "model.safetensors")
    fp8 = {"quant_method": "fp8", "weight_block_size": [16, 16], "modules_to_not_convert": ["visual", "lm_head"]}
    edit(folder / "config.json", quantization_config=fp8)
    # On a machine without a GPU, transformers would widen them unasked.
    monkeypatch.setattr("transformers.quantizers.quantizer_finegrained_fp8.is_torch_xpu_available", lambda: True)
    widened, exact = (load_network(path, "cpu").language.layers[0].mlp.up_proj for path in (folder, base))
    assert type(widened) is torch.nn.Linear
    torch.testing.assert_close(widened.weight, exact.weight, atol=0.002, rtol=0.07)


def test_weights_larger_than_the_memory_are_refused_before_they_are_read():
    with pytest.raises(PrediMemError, match=r"weights need [\d.]+ GB of memory"):
        weights.place(10**13, "cpu")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An offline hub whose cache has lab/smol."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    repository, commit = tmp_path / "models--lab--smol", "0" * 40
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(commit)
    small_smol().save(repository / "snapshots" / commit)
    return repository / "snapshots" / commit


def test_a_hub_name_is_served_from_the_cache_without_a_network(hub):
    answer = find_planner("lab/smol").load().plan(Query(INSTRUCTION, FRAMES[:1], FRAMES[1:6], frozenset({"done"})))
    assert answer.subtask in ("say blue", "say red", "watch")
    with pytest.raises(InputError, match="no planner checkpoint at lab/absent, and the Hugging Face Hub"):
        find_planner("lab/absent").describe()


def test_a_download_that_was_cut_short_is_taken_up_again(hub):
    (hub / "model.safetensors").rename(hub / "model-00001-of-00002.safetensors")
    (hub / "model.safetensors.index.json").write_text("{}")
    asked = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub, "snapshot_download", lambda _, **how: asked.append(how) or hub)
        find_planner("lab/smol").describe()
    assert [how["local_files_only"] for how in asked] == [True, False, False]


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """A repository's folder. Its files reach the cache by the patterns, as in huggingface_hub's own filter."""
    source, cache = tmp_path / "remote", tmp_path / "cache"

    def download(_, allow_patterns, ignore_patterns, local_files_only):
        if local_files_only and not cache.exists():
            raise FileNotFoundError
        cache.mkdir(exist_ok=True)
        files = [] if local_files_only else [str(path.relative_to(source)) for path in source.rglob("*.*")]
        wanted = {"allow_patterns": allow_patterns, "ignore_patterns": ignore_patterns}
        for name in huggingface_hub.utils.filter_repo_objects(files, **wanted):
            (cache / name).parent.mkdir(exist_ok=True)
            shutil.copy(source / name, cache / name)
        return cache

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return source


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "internvl_chat"}, "'internvl_chat', .* own code is never run. .* serve it"),
        ({"quantization_config": {"quant_method": "mxfp4"}}, "needs code from the hub"),
    ],
)
def test_a_model_that_cannot_run_is_refused_before_its_weights_are_fetched(base, remote, changes, message):
    edit(shutil.copytree(base, remote) / "config.json", **changes)
    with pytest.raises(InputError, match=message):
        find_planner("lab/model").describe()
    assert not list((remote.parent / "cache").rglob("*.safetensors"))


def test_a_family_that_cannot_be_trained_is_refused_before_its_weights_are_fetched(base, remote):
    edit(shutil.copytree(base, remote) / "config.json", model_type="gemma3")
    for model in ("lab/model", str(remote)):
        with pytest.raises(InputError, match="'gemma3', and only a Qwen3-VL or a SmolVLM can be trained"):
            find_model(model)
    assert not list((remote.parent / "cache").rglob("*.safetensors"))


def test_the_release_means_its_planner_for_all_tasks_and_results_name_it(base, remote):
    cache, all_tasks = remote.parent / "cache", "vlm_tasks1to26_ckpt74500"
    for name in ("vlm_task1", all_tasks):
        shutil.copytree(base, remote / name)
    assert find_planner(str(remote)).describe().name == f"remote/{all_tasks}"
    assert find_planner(str(remote / "vlm_task1")).describe().name == "vlm_task1"
    assert find_planner("lab/release").describe().name == f"lab/release/{all_tasks}"
    assert [path.parent.name for path in cache.rglob("*.safetensors")] == [all_tasks]
    # A cache that has only the other planner does not stand in for it.
    shutil.rmtree(cache)
    shutil.copytree(base, cache / "vlm_task1")
    assert find_planner("lab/release").describe().name == f"lab/release/{all_tasks}"


def test_a_processor_as_transformers_5_saves_it_is_read(remote):
    network = small_smol()
    network.processor.image_mean = (0.1, 0.2, 0.3)
    network.save(remote)
    (remote / "preprocessor_config.json").unlink()
    transformers.Idefics3Processor(network.processor, network.tokenizer).save_pretrained(remote)
    assert not (remote / "preprocessor_config.json").exists()
    assert tuple(load_network(remote).processor.image_mean) == (0.1, 0.2, 0.3)
    assert find_planner("lab/model").describe().sha256 == find_planner(str(remote)).describe().sha256


def test_a_mixture_of_experts_loads_with_torchs_own_kernels(tmp_path):
    (network := small_moe()).save(tmp_path)
    edit(tmp_path / "config.json", experts_implementation="sonicmoe")
    torch.testing.assert_close(
        plain_logits(loaded := load_network(tmp_path), [0], [1]), plain_logits(network, [0], [1])
    )
    assert loaded.language.config._experts_implementation != "sonicmoe"


@pytest.mark.parametrize("tasks", [[], ["toy/lamp"]])
def test_only_a_planner_that_was_trained_here_sums_its_doubts(base, tmp_path, monkeypatch, tasks):
    edit(shutil.copytree(base, tmp_path / "planner") / "predimem.json", tasks=tasks)
    asked = []
    monkeypatch.setattr(vlm, "list_positions", lambda *_, greedy, notes: asked.append(greedy) or {})
    find_planner(str(tmp_path / "planner")).load()
    assert asked == [not tasks]


def test_a_model_without_a_manifest_gets_the_defaults(hub):
    (hub / "predimem.json").unlink()
    text = json.loads((hub / "config.json").read_text())["text_config"]
    edit(hub / "config.json", text_config=text | {"max_position_embeddings": 8192})
    info = find_planner("lab/smol").describe()
    assert (info.name, info.cameras, info.spec.window) == ("lab/smol", ("cam_high",), 5)
    assert load_network(hub).manifest.subtasks == ()


def test_a_slip_in_a_local_path_is_not_looked_up(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab").mkdir()
    with pytest.raises(InputError, match="no planner checkpoint at lab/smol; give"):
        find_planner("lab/smol").describe()


TEMPLATE = """
version: 1
model: {model}
processor: {processor}
cameras: [eye, wrist]
image: {{width: 48, height: 32}}
prompt:
  system: |-
    Plan.
    Be brief.
  task: "Goal:\\n"
  after_task: "\\nYou see:"
  keyframes: "Earlier ({{frames}} steps, {{images}} images):"
  no_keyframes: ""
  recent: "Now ({{frames}} steps, {{images}} images):"
  closing: Answer in JSON.
"""


@pytest.fixture
def release(tmp_path):
    """The paper's layout: the planner beside the policy, with a pickled head and without its image processor."""
    network = small_qwen()
    network.tokenizer = fit_tokenizer([INSTRUCTION, TEMPLATE])
    network.save(folder := tmp_path / "release" / "vlm_task1")
    (tmp_path / "release" / "vla_alltask" / "params").mkdir(parents=True)
    (folder / "predictive_coding_head.pt").write_bytes(b"not to be read")
    (folder / "predimem.json").unlink()
    shutil.copytree(folder, tmp_path / "base", ignore=shutil.ignore_patterns("*.safetensors"))
    (folder / "preprocessor_config.json").unlink()
    (path := tmp_path / "released.yaml").write_text(TEMPLATE.format(model="release", processor="base"))
    return path


@pytest.mark.parametrize(("bank", "recent"), [(0, 1), (0, 5), (12, 5)])
def test_a_users_template_gives_the_tokens_of_the_models_own_chat_template(release, bank, recent):
    network, image = load_network(release), [{"type": "image"}] * 2
    texts = [f"Goal:\n{INSTRUCTION}\nYou see:", f"Earlier ({bank} steps, {2 * bank} images):" * bool(bank)]
    texts += [f"Now ({recent} steps, {2 * recent} images):", "Answer in JSON."]
    goal, earlier, now, closing = ({"type": "text", "text": text} for text in texts)
    user = [goal, earlier, *image * bank, now, *image * recent, closing]
    turns = [{"role": "system", "content": "Plan.\nBe brief."}, {"role": "user", "content": user}]
    chat = network.tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
    ours = network.layout.prompt(INSTRUCTION, range(2 * bank), range(2 * recent))
    assert [token.id for token in ours] == network.tokenizer(chat.replace(IMAGE_PAD, IMAGE_PAD * 6))["input_ids"]


def test_a_release_without_its_processor_names_the_remedy(release):
    with pytest.raises(InputError, match=r"vlm_task1 lacks preprocessor_config\.json.*as `processor`"):
        find_planner(str(release.parent / "release")).describe()
    release.write_text(TEMPLATE.format(model="release", processor="absent"))
    with pytest.raises(InputError, match="no model at 'absent'; set processor in"):
        find_planner(str(release)).describe()


def test_a_release_on_the_hub_is_found_in_its_folder(release, hub):
    shutil.rmtree(hub)
    shutil.copytree(release.parent / "release", hub)
    release.write_text(TEMPLATE.format(model="lab/smol", processor="base"))
    assert find_planner(str(release)).describe().cameras == ("eye", "wrist")


def test_a_full_bank_fits_the_context_beside_the_longest_instruction(hub):
    capacity = find_planner("lab/smol").describe().spec.capacity
    instruction = " ".join([INSTRUCTION] * 200)[:MAX_INSTRUCTION_LENGTH]
    prompt = load_network(hub).layout.prompt(instruction, range(2 * capacity), range(10))
    assert 1024 < len(prompt) < 2048 - 64
    edit(hub / "predimem.json", cameras=[f"camera{index}" for index in range(30)])
    with pytest.raises(InputError, match="context of 2,048 tokens has no room for a keyframe"):
        find_planner("lab/smol").describe()
