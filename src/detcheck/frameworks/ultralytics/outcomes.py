"""What Ultralytics does about a problem."""

from detcheck.core.outcome import Outcomes

OUTCOMES = Outcomes("Ultralytics")
crashes = OUTCOMES.crashes
wrong_result = OUTCOMES.wrong_result
degraded = OUTCOMES.degraded

TRAINS_ON_SAMPLE = wrong_result("downloads a sample dataset such as coco8, and starts a new run on that")
