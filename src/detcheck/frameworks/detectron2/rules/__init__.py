"""The rules that only Detectron2 needs."""

from detcheck.frameworks.detectron2.rules import heads, keypoints, keys, model, registrations, solver, values
from detcheck.rules.engine import rules_in

RULES = rules_in(keys, values, solver, model, registrations, heads, keypoints)
