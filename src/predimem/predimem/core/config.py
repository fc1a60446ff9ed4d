"""Strict, frozen configuration, read from YAML or JSON as people save it."""

import contextlib
import difflib
import json
import os
import re
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import pydantic
import yaml
from bs4.dammit import UnicodeDammit

from predimem.core.errors import InputError

MAX_FILE_BYTES = 1_000_000
TASK_SUFFIXES = (".yaml", ".yml", ".json")
_LONGEST_NUMBER = 1000  # characters


class Config(pydantic.BaseModel):
    """A misspelt key must not fall back to a default: it could be a limit."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _yes_is_not_one(cls, value: object, info: pydantic.ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("expected a number or a name here, not yes or no")
        return value


C = TypeVar("C", bound=Config)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where YAML would silently keep the last."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            problem = f"{node.value!r:.40} is no valid {node.tag.rpartition(':')[2]}; if it is text, put it in quotes"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from error

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} is repeated", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _Clock(float):
    """The seconds of `1:23.5`. A field for text takes it as it was written."""

    text: str

    def __str__(self) -> str:
        return self.text


_CLOCK = re.compile(r"[0-9]{1,6}(:[0-5]?[0-9]){1,2}([.,][0-9]*)?$")


def _text(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> object:
    return loader.construct_scalar(node)


def _number(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> object:
    """YAML 1.1 reads `1:23` as 83 but `0:30` as text, and a serial number such as `012345` as octal."""
    if _CLOCK.match(node.value):
        parts = reversed(node.value.replace(",", ".").split(":"))
        clock = _Clock(sum(float(part) * 60**place for place, part in enumerate(parts)))
        clock.text = node.value
        return clock
    if re.fullmatch(r"[-+]?0[0-9_]+", node.value):
        return node.value  # a field for a number reads it as decimal
    if len(node.value) > _LONGEST_NUMBER:
        raise OverflowError  # Python could not print it in a message
    return yaml.SafeLoader.yaml_constructors[node.tag](loader, node)


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", _CLOCK, list("0123456789"))
_Loader.add_constructor("tag:yaml.org,2002:float", _number)
_Loader.add_constructor("tag:yaml.org,2002:int", _number)
# No field holds a date, so what looks like one is text. So are a lone `=` and `<<`.
for _kind in ("timestamp", "value", "merge"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", _text)


def is_task_file(name: str) -> bool:
    return name.strip().lower().endswith(TASK_SUFFIXES) or os.path.isfile(name)  # noqa: PTH113 - it never raises


def read_bytes(path: Path, what: str, limit: int = MAX_FILE_BYTES) -> bytes:
    """For what programs write. Their parsers take bytes, and read them as UTF-8 in any locale."""
    try:
        with path.open("rb") as file:
            data = file.read(min(limit, max(path.stat().st_size, MAX_FILE_BYTES)) + 1)
    except OSError as error:
        raise InputError(f"cannot read {what} {path}: {error.strerror}") from error
    if len(data) > limit:
        raise InputError(f"{what} {path} is larger than the limit of {limit:,} bytes")
    return data


def read_text(path: Path, what: str, limit: int = MAX_FILE_BYTES) -> str:
    """For what people save from an editor or a spreadsheet."""
    data = read_bytes(path, what, limit)
    return str(UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup) if data else ""


def read_config(model: type[C], path: Path, what: str, limit: int = MAX_FILE_BYTES) -> C:
    """A YAML or JSON file that people type."""
    text = read_text(path, what, limit).replace("\u00a0", " ").expandtabs(2)
    with _parsing(path, what):
        content = json.loads(text) if path.suffix.lower() == ".json" else yaml.load(text, _Loader)  # noqa: S506
    return validate(model, content, f"{what} {path}")


def read_json(model: type[C], path: Path, what: str, limit: int = MAX_FILE_BYTES) -> C:
    """A file that a program wrote. Bytes that are not UTF-8 are damage, and are not guessed at."""
    with _parsing(path, what):
        content = json.loads(read_bytes(path, what, limit))
    return validate(model, content, f"{what} {path}")


@contextlib.contextmanager
def _parsing(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise InputError(f"{what} {path}, line {error.lineno}: {error.msg}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{what} {path} is not UTF-8, at byte {error.start}; save it as UTF-8") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{what} {path}{line}: {error.problem}") from error
    except (ValueError, OverflowError) as error:
        raise InputError(f"{what} {path} holds a number or an escape that is out of range") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{what} {path} is not a YAML text file") from error


def validate(model: type[C], content: object, where: str) -> C:
    if not isinstance(content, dict):
        raise InputError(f"{where} must hold keys and values, such as {', '.join(list(model.model_fields)[:3])}")
    if isinstance(version := content.get("version"), str) and re.fullmatch(r"\s*\d{1,9}\s*", version):
        content = content | {"version": int(version)}
    known = model.model_fields["version"].default if "version" in model.model_fields else None
    if isinstance(known, int) and isinstance(content.get("version"), int) and content["version"] > known:
        raise InputError(f"{where} has version {content['version']}, and this release reads {known}; upgrade PrediMem")
    try:
        return model.model_validate(content)
    except pydantic.ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        first = min(error.errors(include_input=False), key=lambda problem: problem["type"] != "extra_forbidden")
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            keys = _keys_at(model, first["loc"][:-1])
            close = difflib.get_close_matches(str(first["loc"][-1]).lower(), keys, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys here are {', '.join(keys)}"
            raise InputError(f"{where}: unknown key {key!r}; {hint}") from None
        problem = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{where}: {key}: {problem}" if key else f"{where}: {problem}") from None


def _keys_at(model: Any, location: tuple[int | str, ...]) -> list[str]:
    named = False  # the next part is a user's key in a mapping, and no field
    for part in location:
        if isinstance(part, str) and not named:
            kind = model.model_fields[part].annotation
            model, named = _model_in(kind), get_origin(kind) is dict
        else:
            named = False
    return list(model.model_fields)


def _model_in(kind: Any) -> Any:
    return kind if hasattr(kind, "model_fields") else next(filter(None, map(_model_in, get_args(kind))), None)
