"""Packages of the training environment that do not work together."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.finding import Finding
from detcheck.core.place import Place
from detcheck.core.plan.plan import Plan
from detcheck.core.topic import Topic
from detcheck.core.versions import Clash
from detcheck.environment.sources import was_edited_out
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run


class IncompatibleVersions(Rule):
    """The packages in the training environment do not work together for this run.

    ## Why is this bad?

    The run stops although its config and data are valid. That may happen only at the first evaluation. This is
    reported only if detcheck has found the environment, and knows all the versions involved.

    `RandomScaledCrop` of PaddleDetection fails up to release 2.6.0. That is a warning if the release is not known.

    ## Example

    This PaddleDetection run evaluates with pycocotools 2.0.4, which uses a name that NumPy 1.24 has removed:

    ```text file env/lib/python3.10/site-packages/pycocotools.egg-info/PKG-INFO
    Name: pycocotools
    Version: 2.0.4
    ```

    ```text file env/lib/python3.10/site-packages/numpy.egg-info/PKG-INFO
    Name: numpy
    Version: 1.26.4
    ```

    ```shell command
    detcheck config.yml --python env
    ```

    ## Fix

    Install a version that the finding names:

    ```text file env/lib/python3.10/site-packages/pycocotools.egg-info/PKG-INFO
    Name: pycocotools
    Version: 2.0.11
    ```
    """

    name = "incompatible-versions"
    topic = Topic.CONFIG
    not_for = ("Ultralytics",)


def _clashes_in_environment(run: Run[Plan]) -> list[Clash]:
    return [clash for clash in run.plan.clashes if run.plan.environment.has(clash.versions)]


@check(IncompatibleVersions, each=_clashes_in_environment)
def check_versions(run: Run[Plan], clash: Clash) -> Iterator[Finding]:
    plan = run.plan
    if clash.code and was_edited_out(plan.environment, *clash.code):
        return
    message = f"{clash.problem}, and the environment has {plan.environment.describe(clash.versions)}"
    outcome = plan.outcomes.crashes(clash.error)
    yield IncompatibleVersions.at(Place(plan.config), message, outcome, fix=clash.fix, cause=message)
