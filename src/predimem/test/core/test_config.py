"""Files as they are typed and saved."""

import contextlib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from predimem.core.config import Config, read_config, read_json, read_text
from predimem.core.errors import InputError


class Note(Config):
    version: int = 1
    text: str = ""
    count: int = 0


def read(folder, data, name="note.yaml"):
    (folder / name).write_bytes(data)
    return read_config(Note, folder / name, "the note")


@pytest.mark.parametrize("text", ["2024-13-45", "2024-12-01", "2024-02-30 25:61:00", "0000-01-01", "=", "<<"])
def test_what_yaml_would_take_for_a_date_or_a_sign_is_text(tmp_path, text):
    assert read(tmp_path, f"text: {text}".encode()).text == text


@pytest.mark.parametrize(
    "value",
    ["0x_", "0b_", "9" * 5000, "!!int x", "!!float ''", "!!bool maybe", "!!map x"],
    ids=lambda value: value[:12],
)
def test_a_value_that_yaml_cannot_build_is_refused_with_its_line(tmp_path, value):
    with pytest.raises(InputError, match=r"note\.yaml, line 2: "):
        read(tmp_path, f"count: 1\ntext: {value}".encode())


PIECES = ["\n", " ", ": ", "- ", "[", "]", "{", "}", '"', "&a ", "*a", "<<", "? ", "text", "version", "1", "_", "0x"]
TAGS = [
    f"!!{tag} "
    for tag in [
        "int",
        "float",
        "bool",
        "binary",
        "timestamp",
        "set",
        "omap",
        "pairs",
        "seq",
        "map",
        "str",
        "null",
        "merge",
    ]
]


@given(st.lists(st.sampled_from([*PIECES, *TAGS]), max_size=8).map("".join), st.sampled_from(["", "text: "]))
@example(r'"\UFFFFFFFF"', "text: ")
@example(r'"\ud800"', "text: ")
@example("'" + "9" * 5000 + "'", "version: ")
@example("0x" + "f" * 5000, "version: ")
def test_any_yaml_is_read_or_refused(tmp_path_factory, text, start):
    with contextlib.suppress(InputError):
        assert isinstance(read(tmp_path_factory.getbasetemp(), (start + text).encode()), Note)


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\ufeff\0")), st.data())
def test_unicode_is_never_taken_for_another_encoding(tmp_path_factory, text, data):
    path = tmp_path_factory.getbasetemp() / "text"
    path.write_bytes(f"{text}\n".encode(data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))))
    assert read_text(path, "") == f"{text}\n"


def test_json_that_people_type_is_read_as_saved_and_a_programs_is_utf8(tmp_path):
    text = '{"text": "café"}'
    assert {read(tmp_path, text.encode(code), "n.json").text for code in ("utf-8-sig", "utf-16", "cp1252")} == {"café"}
    (tmp_path / "n.json").write_bytes(text.encode("cp1252"))
    with pytest.raises(InputError, match="is not UTF-8, at byte 13"):
        read_json(Note, tmp_path / "n.json", "")
    with pytest.raises(InputError, match="out of range"):
        read(tmp_path, b'{"count": %s}' % (b"9" * 5000), "n.json")
