"""What Detectron2 lends the evaluator of Python, and what is learnt by following a script with it."""
