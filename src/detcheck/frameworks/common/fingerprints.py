"""A short hash of what a piece of Python code does. It is the same in every version of Python."""

from __future__ import annotations

import ast

_LOGGING_METHODS = ("debug", "info", "warn", "warning", "error", "exception")
_IGNORED_FIELDS = ("annotation", "returns", "type_comment", "type_params", "ctx", "kind", "msg", "simple")
# NumPy 1.24 has removed `np.int` and its like, so many copies of old code have one of these in its place.
_NUMBER_TYPES = {
    **dict.fromkeys(("int", "int_", "int32", "int64"), "int"),
    **dict.fromkeys(("float", "float_", "float32", "float64"), "float"),
    **dict.fromkeys(("bool", "bool_"), "bool"),
}


def fingerprint(node: ast.AST) -> str:
    """Return a hash of a definition or a statement.

    It does not depend on comments, layout, docstrings, type annotations, logging, the messages of exceptions, the
    names of local variables, or the order of methods. Raises `RecursionError` if the code is nested too deeply.
    """
    return text_fingerprint(_describe(node, {}))


def text_fingerprint(text: str) -> str:
    """Return a hash of the same form for a text."""
    import hashlib  # it loads OpenSSL, and most checks compare no code

    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=4).hexdigest()


def _describe(node: object, local_names: dict[str, str]) -> str:
    match node:
        case list():
            return ",".join(_describe(item, local_names) for item in node if not has_no_effect(item))
        case ast.Name(id=name):
            return local_names.get(name, name)
        case ast.Constant(value=value):
            return ascii(value)
        case ast.Attribute(value=ast.Name(id="np" | "numpy"), attr=name) if name in _NUMBER_TYPES:
            return _NUMBER_TYPES[name]
        case ast.Call(func=ast.Name(id="super")):
            return "super()"
        case ast.Raise(exc=ast.Call(func=exception)):
            return f"raise({_describe(exception, local_names)})"
        case ast.AnnAssign(target=target, value=ast.expr() as value):
            return _describe(ast.Assign([target], value), local_names)
        case ast.JoinedStr(values=parts):  # some versions of Python add empty parts
            return ",".join(_describe(part, local_names) for part in parts if getattr(part, "value", None) != "")
        case ast.ClassDef():
            bases = [base for base in node.bases if getattr(base, "id", None) != "object"]
            members = sorted(_describe(member, {}) for member in node.body if not has_no_effect(member))
            return f"class({node.name};{_describe(bases, {})};{','.join(members)})"
        case ast.FunctionDef():
            return _describe_fields(node, _local_names(node, local_names))
        case ast.AST():
            return _describe_fields(node, local_names)
    return ascii(node)


def _describe_fields(node: ast.AST, local_names: dict[str, str]) -> str:
    parts = []
    for field, value in ast.iter_fields(node):
        if field not in _IGNORED_FIELDS and value is not None and (text := _describe(value, local_names)):
            parts.append(f"{field}={text}")
    return f"{type(node).__name__}({';'.join(parts)})"


def _local_names(function: ast.FunctionDef, outer: dict[str, str]) -> dict[str, str]:
    """Number the variables that a function assigns. Parameters keep their names, because callers use those."""
    nodes = list(ast.walk(function))
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    assigned = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    names = dict(outer)
    for node in assigned:
        if node.id not in parameters:
            names.setdefault(node.id, f"${len(names)}")
    return names


def has_no_effect(node: object) -> bool:
    """Return whether a statement is `pass`, a docstring or a log message."""
    match node:
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.Expr(value=ast.Call(func=ast.Name(id="print"))):
            return True
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id="logger" | "logging" | "warnings")) as call)):
            return call.attr in _LOGGING_METHODS
    return False
