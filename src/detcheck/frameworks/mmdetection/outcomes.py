"""Short names for the outcomes of MMDetection."""

from detcheck.core.outcome import Outcomes

OUTCOMES = Outcomes("MMDetection")
crashes = OUTCOMES.crashes
wrong_result = OUTCOMES.wrong_result
degraded = OUTCOMES.degraded
