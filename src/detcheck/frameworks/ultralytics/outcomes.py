"""What Ultralytics does about a problem."""

from detcheck.core.outcome import Outcomes

OUTCOMES = Outcomes("Ultralytics")
crashes = OUTCOMES.crashes
wrong_result = OUTCOMES.wrong_result
degraded = OUTCOMES.degraded
