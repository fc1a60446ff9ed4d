"""`--policy ws://host:port?key=value`: where the server is, and what its numbers mean."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from predimem.core.config import Config, validate
from predimem.core.urls import split_url

KEY_VARIABLE = "PREDIMEM_POLICY_KEY"
DEFAULT_PORTS = {"ws": 8000, "wss": 443}

Layout = Literal["aloha", "libero", "piper"]
Gripper = Literal["metres", "millimetres", "open1", "open100", "closed1", "signed"]
Angles = Literal["radians", "degrees", "normalised"]


class OpenpiOptions(Config):
    """The URL's query. What it leaves out, the server's metadata must say."""

    layout: Layout | None = None
    rate: float | None = Field(default=None, ge=1, le=1000)  # rows a second
    gripper: Gripper | None = None
    angles: Angles = "radians"
    joints: tuple[str, ...] = Field(default=(), max_length=64)  # the profile's, in the order of the server's
    cameras: tuple[str, ...] = Field(default=(), max_length=8)  # the profile's, in the order of the server's
    actions: Literal["joints"] | None = None  # vouches that a LIBERO layout's actions are not end-effector deltas
    rtc: Literal["on", "off"] = "on"
    timeout: float | None = Field(default=None, gt=0, le=3600)  # seconds for a call
    warmup: float = Field(default=240, gt=0, le=3600)  # seconds for the first


@dataclass(frozen=True)
class OpenpiAddress:
    url: str  # without the query
    host: str
    port: int
    options: OpenpiOptions


def parse_address(spec: str) -> OpenpiAddress:
    examples = "ws://host:8000 or wss://host"
    parts, host, port, query = split_url(spec, "the policy's URL", DEFAULT_PORTS, examples, KEY_VARIABLE)
    port = port or DEFAULT_PORTS[parts.scheme]
    url = f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port}{parts.path.rstrip('/')}"
    return OpenpiAddress(url, host, port, validate(OpenpiOptions, query, "the policy's URL"))
