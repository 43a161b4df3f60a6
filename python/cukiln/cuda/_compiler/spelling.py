"""How names, strings, numbers and types are written in C++."""

from __future__ import annotations

import math
import re
import struct
import unicodedata
from typing import Any

from . import types as t

_RESERVED = frozenset(
    [
        "alignas",
        "alignof",
        "and_eq",
        "asm",
        "auto",
        "bitand",
        "bitor",
        "bool",
        "case",
        "catch",
        "char",
        "char8_t",
        "char16_t",
        "char32_t",
        "co_await",
        "co_return",
        "co_yield",
        "compl",
        "concept",
        "const",
        "const_cast",
        "consteval",
        "constexpr",
        "constinit",
        "decltype",
        "default",
        "delete",
        "do",
        "double",
        "dynamic_cast",
        "enum",
        "explicit",
        "export",
        "extern",
        "false",
        "float",
        "friend",
        "goto",
        "inline",
        "int",
        "long",
        "mutable",
        "namespace",
        "new",
        "noexcept",
        "not_eq",
        "nullptr",
        "operator",
        "or_eq",
        "private",
        "protected",
        "public",
        "register",
        "reinterpret_cast",
        "requires",
        "restrict",
        "short",
        "signed",
        "sizeof",
        "static",
        "static_assert",
        "static_cast",
        "struct",
        "switch",
        "template",
        "this",
        "thread_local",
        "throw",
        "true",
        "typedef",
        "typeid",
        "typename",
        "typeof",
        "union",
        "unsigned",
        "using",
        "virtual",
        "void",
        "volatile",
        "wchar_t",
        "xor",
        "xor_eq",
        "threadIdx",
        "blockIdx",
        "blockDim",
        "gridDim",
        "warpSize",
        "main",
        "linux",
        "unix",
        "offsetof",
        "stdin",
        "stdout",
        "stderr",
        "errno",
        "va_arg",
        "va_copy",
        "va_end",
        "va_start",
        "defined",
    ]
) | set(t.NUMBERS)
_MAY_BE_A_MACRO = re.compile(
    r"(cu|CU|NV|nv|PY_)[a-z]*[A-Z_].*|[A-Z]+_[A-Z0-9_]+|NULL|NAN|INFINITY|EOF"
)


def _ascii(character: str) -> str:
    if character.isascii():
        return character
    words = unicodedata.name(character, "").split()
    if words[:1] == ["GREEK"] and len(words) == 4:
        return words[3].lower() if words[1] == "SMALL" else words[3].title()
    base = unicodedata.normalize("NFD", character)[0]
    return base if base.isascii() else f"u{ord(character):x}"


class Names:
    """Gives each thing an identifier that is close to its Python name, and is no other's."""

    def __init__(self, outer: Names | None = None) -> None:
        self._given: dict[object, str] = dict(outer._given) if outer else {}
        self._taken = set(self._given.values())
        self._last_numbers: dict[str, int] = {}  # By stem, so that many of one name take no search.

    def of(self, thing: object, wanted: str, hint: str = "") -> str:
        """`hint` tells it from another with its name."""
        if thing not in self._given:
            stem = re.sub("_+", "_", "".join(map(_ascii, wanted.partition(" ")[0]))).lstrip("_")
            stem = stem if stem[:1].isalpha() else f"unnamed{stem}"
            name = stem + "_" * (stem in _RESERVED or bool(_MAY_BE_A_MACRO.fullmatch(stem)))
            stem = f"{stem.rstrip('_')}_{hint}" if hint else stem
            number = self._last_numbers.get(stem, 1)
            while name in self._taken or name in _RESERVED:
                name, number = stem if hint and number == 1 else f"{stem}{number + 1}", number + 1
            self._given[thing], self._last_numbers[stem] = name, number
            self._taken.add(name)
        return self._given[thing]


def string(text: str) -> str:
    plain = {ord("\n"): "\\n", ord('"'): '\\"', ord("\\"): "\\\\", ord("?"): "\\?"}
    characters = (
        plain.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
        for byte in text.replace("\0", "\\0").encode(errors="backslashreplace")
    )
    return f'"{"".join(characters)}"'


def _real(value: float, kind: t.Number) -> str:
    if math.isfinite(value):
        return f"{value!r}" if kind == t.float64 else f"{kind.dtype.type(value)!s}f"
    (bits,) = struct.unpack("Q", struct.pack("d", value))
    return f"{kind}(py::bit_cast<float64>({bits:#x}ULL))"


def number(value: Any, kind: t.Number) -> str:
    match kind.kind:
        case "b":
            return "true" if value else "false"
        case "f":
            return _real(float(value), kind)
        case "c":
            return (
                f"{kind}({_real(value.real, kind.component)}, {_real(value.imag, kind.component)})"
            )
    if value == -(1 << 63):
        return "py::least_int64"
    suffix = {t.int64: "LL", t.uint64: "ULL", t.uint32: "U"}.get(kind)
    return f"{int(value)}{suffix}" if suffix else f"{kind}({int(value)})"


class TypeNames:
    """A tuple of mixed types needs a struct, and those are collected here."""

    def __init__(self) -> None:
        self._structs: dict[tuple[str, ...], str] = {}
        self.has_complex = False

    @property
    def definitions(self) -> list[str]:
        structs = [
            f"struct {name} {{{''.join(f' {each} item{i};' for i, each in enumerate(items))} }};"
            for items, name in self._structs.items()
        ]
        return ["namespace tuples {", *structs, "}", ""] if structs else []

    def __call__(self, kind: t.Type) -> str:
        match kind:
            case t.Number():
                self.has_complex |= kind.kind == "c"
                return kind.name
            case t.ElementOf(t.Array(t.Record() as record, alignment=alignment)):
                return f"py::Bytes<{record.dtype.itemsize}, {alignment}>"
            case t.ElementOf(array):
                element = self(array.element)
                return element if array.is_aligned else f"py::Unaligned<{element}>"
            case t.Array():
                return f"py::Array<{self(t.ElementOf(kind))}, {kind.ndim}>"
            case t.Pointer(element):
                return self(t.ElementOf(t.array_of(element, 1))) + "*"
            case t.Optional(value):
                return f"py::Optional<{self(value)}>"
            case t.Range(item):
                return f"py::Range<{item}>"
            case t.Tuple(items) if kind.is_uniform or not items:
                return f"py::Tuple<{self(items[0]) if items else 'int64'}, {len(items)}>"
            case t.Tuple(items):
                members = tuple(map(self, items))
                name = self._structs.setdefault(members, f"Tuple{len(self._structs) + 1}")
                return f"tuples::{name}"
        return "py::Nothing"
