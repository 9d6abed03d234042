"""Decides from syntax trees whether a subclass does the same as its parent."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from msgspec import Struct

from detcheck.frameworks.common.fingerprints import has_no_effect
from detcheck.frameworks.common.signatures import parameters_of

# These are read with the signature, or only change how an object is shown.
_IRRELEVANT_MEMBERS = {"__shared__", "__inject__", "__category__", "__doc__", "__repr__", "__str__", "extra_repr"}
# Paddle or PaddleDetection calls these, even if no class of `ppdet` that the subclass inherits from defines them.
_HOOKS = {
    *("from_config", "parse_dataset", "apply", "forward", "train", "eval"),
    *("parameters", "named_parameters", "state_dict", "set_state_dict"),
}


class Inheritance(Struct, frozen=True):
    """The parent of a class, and how the class differs from it."""

    parent: str
    change: str = ""  # completes "the class ..."; empty if it does the same as its parent


def member_name(member: ast.stmt) -> str:
    """Return the name that a statement in the body of a class defines, or nothing."""
    if isinstance(member, ast.Assign):
        return ast.unparse(member.targets[0])
    if isinstance(member, ast.AnnAssign):
        return ast.unparse(member.target)
    return getattr(member, "name", "")


def find_change(subclass: ast.ClassDef, ancestors: Sequence[ast.ClassDef]) -> str:
    """Return the first relevant thing that a subclass changes, or nothing. The parent is the first ancestor."""
    parent = ancestors[0].name
    inherited = {member_name(member): member for ancestor in reversed(ancestors) for member in ancestor.body}
    used_names = {word for ancestor in ancestors for word in re.findall(r"\w+", ast.unparse(ancestor))}
    # The constructor comes last, because another member says more about what the class does.
    for member in sorted(subclass.body, key=lambda member: member_name(member) == "__init__"):
        name = member_name(member)
        if has_no_effect(member) or name in _IRRELEVANT_MEMBERS:
            continue
        if not name:
            return f"runs code in its class body, unlike {parent}"
        is_new = name not in used_names and name not in _HOOKS and not name.startswith("__")
        if not is_new and not _only_calls_parent(member, inherited.get(name), parent, used_names):
            return f"overrides {name} of {parent}"
    return ""


def _only_calls_parent(method: ast.stmt, overridden: ast.stmt | None, parent: str, used_names: set[str]) -> bool:
    """Return whether a method passes its arguments to the method that it overrides, and returns the result."""
    if not isinstance(method, ast.FunctionDef) or not isinstance(overridden, ast.FunctionDef) or method.decorator_list:
        return False
    body = [line for line in method.body if not has_no_effect(line) and not _sets_new_attribute(line, used_names)]
    returns_result = any(isinstance(node, ast.Return) and node.value for node in ast.walk(overridden))
    match body:
        case [ast.Return(ast.Call() as call)]:
            pass
        case [ast.Expr(ast.Call() as call)] if not returns_result:
            pass
        case [ast.Assign([ast.Name(result)], ast.Call() as call), ast.Return(ast.Name(returned))] if result == returned:
            pass
        case _:
            return False
    function = ast.unparse(call.func)
    if re.fullmatch(rf"super\((\w+, self)?\)\.{method.name}", function):
        return _passes_arguments_on(method.args, overridden.args, call.args, call.keywords)
    if function == f"{parent}.{method.name}":
        return _passes_arguments_on(method.args, overridden.args, call.args[1:], call.keywords)
    return False


def _sets_new_attribute(statement: ast.stmt, used_names: set[str]) -> bool:
    """Return whether a statement only stores a value in an attribute that no inherited code reads."""
    match statement:
        case ast.Assign([ast.Attribute(ast.Name("self"), attribute)], value):
            return attribute not in used_names and not any(isinstance(node, ast.Call) for node in ast.walk(value))
    return False


def _passes_arguments_on(
    own: ast.arguments, inherited: ast.arguments, positional: Sequence[ast.expr], keywords: Sequence[ast.keyword]
) -> bool:
    """Return whether a call gives each parameter of the parent the argument that has the same name, and no other."""
    inherited_names = parameters_of(inherited)
    passed = [(keyword.arg, ast.unparse(keyword.value)) for keyword in keywords if keyword.arg]
    values = [ast.unparse(value) for value in positional if not isinstance(value, ast.Starred)]
    if len(values) > len(inherited_names):
        return False
    passed += zip(inherited_names, values, strict=False)
    own_names = set(parameters_of(own))
    if any(name != value or name not in own_names for name, value in passed):
        return False
    if own_names.intersection(inherited_names).difference(value for _, value in passed):
        return False

    unpacked = [ast.unparse(value.value) for value in positional if isinstance(value, ast.Starred)]
    unpacked += [ast.unparse(keyword.value) for keyword in keywords if not keyword.arg]
    return unpacked == [collector.arg for collector in (own.vararg, own.kwarg) if collector]
