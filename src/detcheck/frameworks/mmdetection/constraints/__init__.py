"""What MMDetection 3.x requires of the arguments of its parts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from detcheck.core.component import Component
from detcheck.core.constraints.table import Constraint, ConstraintTable
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.constraints import data, model, targets, training


class _Table(ConstraintTable):
    def rows_for(self, component: Component) -> Iterable[Sequence[Constraint]]:
        assert isinstance(component, Part)
        return self.rows_by_key(component.role).values()


CONSTRAINTS = _Table(
    [*data.ROWS, *model.ROWS, *targets.ROWS, *training.ROWS],
    default_error="TypeError, ValueError or AssertionError",
    has_typed_keys=False,
)
