"""A model's own processor and chat template, which make the prompt for a family that our decoder does not know."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import PIL.Image
import transformers
from transformers import processing_utils
from transformers.video_processing_utils import VideoProcessorMixin

from predimem.core.errors import InputError
from predimem.core.messages import Frame
from predimem.core.protocols import Query
from predimem.planner.manifest import Manifest
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH, Part, PromptText, check_instruction, text_part, user_content

# No video is ever sent, so a family's own video processor, which needs torchvision, gives way to its base class.
# transformers does not export that, and its search for a class by name needs torchvision too.
vars(processing_utils.transformers_module).setdefault("VideoProcessorMixin", VideoProcessorMixin)

_IMAGE: Part = {"type": "image"}
# Some templates, such as LLaVA's, put all images before all text. Only counts then tell the bank from the window.
_COUNTED = {
    "keyframes": "\nThe first {images} images are keyframes.",
    "recent": "\nThe last {images} images are the newest frames.",
}


class ChatProcessor:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._manifest, self._words = manifest, manifest.prompt
        try:
            with quiet():
                self._processor: Any = transformers.AutoProcessor.from_pretrained(
                    folder, local_files_only=True, trust_remote_code=False, video_processor=VideoProcessorMixin()
                )
                self._study_template()
                added = self._processor.tokenizer.added_tokens_decoder.values()
                self._control_tokens = [token.content for token in added if token.special and token.content.strip()]
                self.image_tokens = self._count_tokens(2) - self._count_tokens(1)
        except Exception as error:  # each family's processor, and jinja, fail in ways of their own
            cause = " ".join(str(error).split())
            raise InputError(f"the processor and chat template in {folder} make no prompt: {cause:.300}") from error

    def encode(self, query: Query) -> Any:
        """The arguments of `generate`."""
        check_instruction(query.instruction)
        plain, cameras, notes = self._plain, len(self._manifest.cameras), self._manifest.note_format(query)
        query = replace(
            query,
            instruction=plain(query.instruction)[:MAX_INSTRUCTION_LENGTH],
            notes=[replace(note, key=plain(note.key), value=plain(note.value)) for note in query.notes or ()],
            subtask=plain(query.subtask),
        )
        return self._apply(self._messages(user_content(self._words, query, cameras, self._images, notes)))

    def _plain(self, text: str) -> str:
        """A space keeps a control token plain text. transformers' `sanitize_control_tokens` fails in many families."""
        for token in self._control_tokens:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def decode(self, ids: Any) -> str:
        return str(self._processor.decode(ids, skip_special_tokens=True))

    def _study_template(self) -> None:
        processor = self._processor
        template = processor.chat_template or getattr(getattr(processor, "tokenizer", None), "chat_template", None)
        if not (template and hasattr(processor, "image_processor")):
            raise ValueError("it has none for images; give the model's instruction-tuned version")
        processor.chat_template = template
        self.may_think = "think>" in str(template)
        self._variables = {"enable_thinking": False} if "enable_thinking" in str(template) else {}
        first, second = text_part("first words"), text_part("second words")
        try:
            self._has_system = "first words" in self._render(system=[first], user=[second])
        except Exception:  # noqa: BLE001 - the template's own refusal; any other fault shows again below
            self._has_system = False
        between = self._render(user=[first, _IMAGE, second])
        if "first words" not in between or "second words" not in between:
            raise ValueError("the template leaves out text that follows an image")
        in_order = between.index("second words") - between.index("first words")
        ahead = self._render(user=[_IMAGE, first, second])
        if in_order == ahead.index("second words") - ahead.index("first words"):
            usual = {key for key in _COUNTED if getattr(self._words, key) == getattr(PromptText(), key)}
            self._words = self._words.model_copy(update={key: _COUNTED[key] for key in usual})

    def _render(self, **turns: list[Part]) -> str:
        messages = [{"role": role, "content": content} for role, content in turns.items()]
        return str(self._processor.apply_chat_template(messages, tokenize=False))

    def _count_tokens(self, images: int) -> int:
        blank = PIL.Image.new("RGB", (self._manifest.image.width, self._manifest.image.height))
        content = [text_part("a"), *({**_IMAGE, "image": blank} for _ in range(images))]
        return len(self._apply(self._messages(content))["input_ids"][0])

    def _messages(self, content: list[Part]) -> list[dict[str, Any]]:
        system = self._words.system
        if system and self._has_system:
            return [{"role": "system", "content": [text_part(system)]}, {"role": "user", "content": content}]
        return [{"role": "user", "content": [text_part(f"{system}\n\n"), *content] if system else content}]

    def _apply(self, messages: list[dict[str, Any]]) -> Any:
        return self._processor.apply_chat_template(
            messages,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            **self._variables,
        )

    def _images(self, frame: Frame) -> list[Part]:
        return [{**_IMAGE, "image": PIL.Image.fromarray(image)} for image in self._manifest.images_of(frame)]


def text_sizes(folder: Path) -> dict[str, Any]:
    """The language model's configuration, with the family's defaults filled in."""
    try:
        with quiet():
            config = transformers.AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    except Exception as error:  # its checks of each key have error types of their own
        raise InputError(f"transformers cannot read {folder / 'config.json'}: {error!s:.200}") from error
    return dict(config.get_text_config(decoder=True).to_dict())


@contextmanager
def quiet() -> Iterator[None]:
    logs: Any = transformers.utils.logging
    level, bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(level)
        if bars:
            logs.enable_progress_bar()
