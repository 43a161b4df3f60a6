"""How much the translator takes. docs/limits.md lists these."""

from __future__ import annotations

import ast

from .errors import File, Refusal, blaming

TREE_DEPTH = 1500  # A sum of a thousand terms is a tree a thousand deep.
CALL_DEPTH = 100
TUPLE_SIZE = 10_000  # With the items of the tuples in it.

# Python's frames, of which a level of the tree takes several. Python 3.12 allows far fewer that
# pass through C, so the translator does not recurse through `map` or generators.
RECURSION = 12_000


def _depth_of(root: ast.AST) -> int:
    deepest, pending = 0, [(root, 1)]
    while pending:
        node, depth = pending.pop()
        deepest = max(deepest, depth)
        children = [*ast.iter_child_nodes(node)]
        # These are flat in Python's tree, but not in ours.
        if isinstance(node, ast.BoolOp):
            depth += len(node.values)
        elif isinstance(node, ast.Compare):
            depth += len(node.ops)
        pending += [(child, depth + 1) for child in children]
    return deepest


def require_shallow(function: ast.stmt | ast.expr, file: File) -> None:
    if _depth_of(function) > TREE_DEPTH:
        with blaming(file, function):
            raise Refusal(
                f"the code nests over {TREE_DEPTH} deep, which is the limit; split its longest "
                "expression, or its longest chain of `elif`."
            )


def require_tuple_size(size: int) -> None:
    if size > TUPLE_SIZE:
        raise Refusal(
            f"a tuple holds at most {TUPLE_SIZE} items, with those of the tuples in it; "
            "use an array."
        )
