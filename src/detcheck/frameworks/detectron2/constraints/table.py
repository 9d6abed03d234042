"""Joins the rows into one table, and decides what happens to a row whose values are not known."""

from __future__ import annotations

from detcheck.core.constraints.table import Constraint, ConstraintTable
from detcheck.core.errors import Unknown
from detcheck.frameworks.detectron2.components.call import Call
from detcheck.frameworks.detectron2.constraints import model, releases, training, types
from detcheck.utils.records import replace


def _if_known(row: Constraint) -> Constraint:
    """Assume that a value which is computed at run time has the right type. Scripts compute many of them."""

    def applies(call: Call) -> object:
        try:
            call.argument(row.key)
            return row.when is None or row.when(call)
        except Unknown:
            return False

    return replace(row, when=applies)


def _if_code_is_unchanged(row: Constraint) -> Constraint:
    """List a row as not checked in a config for code that extends Detectron2."""

    def applies(call: Call) -> object:
        call.require_unchanged_code()
        return row.when is None or row.when(call)

    return replace(row, when=applies)


CONSTRAINTS = ConstraintTable(
    [*map(_if_known, types.ROWS), *map(_if_code_is_unchanged, [*model.ROWS, *training.ROWS, *releases.ROWS])],
    default_error="AssertionError",
)
