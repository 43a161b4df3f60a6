"""Finds the public declarations in a header of include/cukiln."""

import re
from typing import NamedTuple

PRIVATE_SCOPES = r"\b(detail|operators)\b(?! :: (HostRange|SmallVector)\b)"
TOKEN = r'"[^"]*"|operator(?:\(\)|\[\]|[^\w\s(]+)|\w+|::|\S'


class Declaration(NamedTuple):
    name: str
    parameters: list[str]
    text: str


def declarations(source):
    code = re.sub(r"//.*", "", source.replace("\\\n", ""))
    code = re.sub(r"^#.*|^CUKILN_\w+\(.*|CUKILN_API|\[\[\w+\]\]", "", expand(code), flags=re.M)
    return list(in_scope(nest(iter(re.findall(TOKEN, code))), []))


def expand(code):
    """Writes out the functions that a list macro defines."""
    lists = dict(re.findall(r"#define (\w+)\(X\)(.*)", code))
    return re.sub(
        r"#define CUKILN_DEFINE\(name\)(.*)\n(\w+)\(CUKILN_DEFINE\)",
        lambda use: "".join(
            re.sub(r"\bname\b", name, use[1]) for name in re.findall(r"X\((\w+)\)", lists[use[2]])
        ),
        code,
    )


def nest(tokens):
    """Makes a list of what is in each pair of brackets, headed by the opening one."""
    items = []
    for token in tokens:
        if token in ")}":
            break
        items.append([token, *nest(tokens)] if token in "({" else token)
    return items


def flat(items):
    return " ".join(each if isinstance(each, str) else flat(each) for each in items)


def outline(items):
    """Without template arguments and parameters."""
    kept, depth = [], 0
    for item in items:
        depth += item == "<"
        if depth == 0:
            kept.append(item)
        depth -= item == ">"
    return kept


def declared_names(items):
    """In `int a, b = 1`, or in a list of parameters or enumerators."""
    text = " ".join(item for item in outline(items) if isinstance(item, str))
    return [re.findall(r"\w+", part.split("=")[0])[-1] for part in text.split(",") if part]


def in_scope(items, scope):
    head, is_open = [], True
    for item in items:
        if item == ":" and head[-1] in ("public", "private"):
            head, is_open = [], head[-1] == "public"
        elif item == ";" or (isinstance(item, list) and item[0] == "{"):
            if head and is_open:
                yield from in_statement(head, None if item == ";" else item[1:], scope)
            head = []
        else:
            head.append(item)


def in_statement(head, body, scope):
    def declare(name, parameters=()):
        is_constructor = scope[-1:] == [name]
        return Declaration("::".join(scope if is_constructor else [*scope, name]), parameters, text)

    items, text = outline(head), flat(head)
    if items[0] == "namespace":
        if not re.search(PRIVATE_SCOPES, text):
            yield from in_scope(body, [*scope, *(x for x in items[1::2] if x != "cukiln")])
    elif keywords := [i for i, item in enumerate(items) if item in ("class", "struct")]:
        if body is not None:
            name = items[keywords[0] + 1]
            yield declare(name)
            if items[0] == "enum":
                yield from (declare(f"{name}::{each}") for each in declared_names(body))
            else:
                yield from in_scope(body, [*scope, name])
    elif calls := [i for i, item in enumerate(items) if isinstance(item, list)]:
        name, parameters = items[calls[0] - 1], items[calls[0]]
        text = flat(head[: head.index(parameters) + 1])
        is_defined_elsewhere = "::" in items[: calls[0]][-2:-1] or "delete" in items
        is_symbol = name.startswith("operator") and name[-1] not in ")]"
        if not (is_defined_elsewhere or is_symbol or "~" in items):
            yield declare(name, declared_names(parameters[1:]))
    elif items[0] != "using" or "=" in items:
        yield from map(declare, declared_names(items))
