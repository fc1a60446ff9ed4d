"""`--planner http://host:port/v1?key=value`: where the server is, and how to prompt its model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, Json, JsonValue

from predimem.core.config import Config, read_config, validate
from predimem.core.urls import split_url
from predimem.planner.checkpoint import MANIFEST
from predimem.planner.manifest import Manifest

KEY_VARIABLE = "PREDIMEM_PLANNER_KEY"
MAX_IMAGES = 999  # in a request: what vLLM takes by default


class ChatOptions(Config):
    model: str = Field(default="", max_length=300)  # may be left out where the server has only one
    manifest: str = ""  # a predimem.json, or the folder that has it
    cameras: tuple[str, ...] = Field(default=(), max_length=8)
    format: Literal["schema", "json", "text"] = "schema"  # how much the server is asked to enforce
    tokens: int | None = Field(default=None, ge=16, le=32_768)  # for an answer, a reasoning model's thoughts included
    reasoning_effort: str | None = Field(default=None, pattern=r"^[a-z]{1,16}$")
    chat_template_kwargs: Json[dict[str, JsonValue]] | None = None
    timeout: float | None = Field(default=None, gt=0, le=3600)  # seconds for a call, its retries included
    warmup: float = Field(default=240, gt=0, le=3600)  # seconds for the first
    call_budget: int | None = Field(default=None, ge=1)  # for the whole run
    token_budget: int | None = Field(default=None, ge=1)

    @property
    def reasoning(self) -> dict[str, object]:
        """What goes into each request as it is."""
        return self.model_dump(include={"reasoning_effort", "chat_template_kwargs"}, exclude_none=True)


@dataclass(frozen=True)
class ChatAddress:
    url: str  # without the query
    secure: bool
    host: str
    port: int | None
    path: str
    options: ChatOptions

    @property
    def folder(self) -> Path | None:
        """The manifest's, which may have the rest of a checkpoint."""
        named = Path(self.options.manifest).expanduser()
        return (named if named.is_dir() else named.parent) if self.options.manifest else None

    def manifest(self) -> Manifest:
        manifest = Manifest()
        if self.options.manifest:
            path = Path(self.options.manifest).expanduser()
            manifest = read_config(Manifest, path / MANIFEST if path.is_dir() else path, "the planner's manifest")
        cameras = self.options.cameras or manifest.cameras
        spec = manifest.spec.capped(MAX_IMAGES // len(cameras) - manifest.spec.window)
        return manifest.model_copy(update={"cameras": cameras, "spec": spec})


def parse_address(spec: str) -> ChatAddress:
    examples = "http://host:8000/v1 or https://host/v1"
    parts, host, port, query = split_url(spec, "the planner's URL", ("http", "https"), examples, KEY_VARIABLE)
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    options = validate(ChatOptions, query, "the planner's URL")
    return ChatAddress(f"{parts.scheme}://{parts.netloc}{path}", parts.scheme == "https", host, port, path, options)
