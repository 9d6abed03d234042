"""What the user can do to get more checked."""

from detcheck.core.environment import PASS_PYTHON

NAME_THE_COPY = f"{PASS_PYTHON}, or --framework-path"
