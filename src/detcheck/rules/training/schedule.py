"""The learning rate schedule."""

from detcheck.core.topic import Topic
from detcheck.rules.registry import Rule


class InvalidSchedule(Rule):
    """The learning rate schedule is not valid, or does not fit the length of training.

    ## Why is this bad?

    The run stops when it builds the schedule, or the learning rate does not change as intended. This usually happens
    when you shorten the training of a config from a model zoo.

    - PaddleDetection: `LearningRate.schedulers` must be a decay followed by a warm-up. Without a warm-up, set
      `use_warmup: false`. `PiecewiseDecay` needs one `gamma` for each milestone, and its default has two. An entry
      that is never called is reported too.
    - Detectron2: `SOLVER.STEPS` must increase, start above 0, and have no step equal to `MAX_ITER`. In a LazyConfig,
      `milestones` must also be below `num_updates`, and `warmup_length` is a fraction of the run. fvcore's
      `ConstantParamScheduler` fails after the last step.
    - TF Object Detection: `warmup_steps` must not exceed `total_steps`, and `warmup_learning_rate` must not exceed
      `learning_rate_base`. It is also reported if the number of steps is missing.

    In every framework, it is a warning if steps have a negative learning rate, or one of 0, as with `epoch: 600` and
    `max_epochs: 300`. It is a note if a milestone is never reached, if the warm-up hides a milestone or most of the
    decay, if the run ends in the first half of its decay, or if the decay ends early at a rate above 0.

    ## Example

    In a Detectron2 config:

    ```yaml detectron2
    SOLVER:
      MAX_ITER: 3000
      STEPS: (2000, 3000)
    ```

    ## Fix

    Scale the whole schedule to the new length:

    ```yaml detectron2
    SOLVER:
      MAX_ITER: 3000
      STEPS: (2000, 2700)
    ```
    """

    name = "invalid-schedule"
    topic = Topic.SCHEDULE
    not_for = ("Ultralytics",)


class ShortTraining(Rule):
    """The run ends inside its warm-up, or before one pass over the training data.

    ## Why is this bad?

    The model trains at a lower learning rate than the config suggests, or never sees some of the images. This usually
    happens when you shorten the training of a config from a model zoo, or use a small dataset with a warm-up that is
    given in steps. It is a note, because a tutorial or a quick test does so on purpose.

    PaddleDetection and TF Object Detection stop in the middle of the warm-up. Detectron2 squeezes the warm-up into the
    run, so it reaches the full rate only at the last step. With `WarmupCosineLR`, the rate then never rises at all,
    which is a warning of `invalid-schedule`.

    ## Example

    ```yaml detectron2
    SOLVER:
      MAX_ITER: 300
      WARMUP_ITERS: 1000
    ```

    ## Fix

    Shorten the warm-up too, or train for longer. The finding says how many steps one epoch has.

    ```yaml detectron2
    SOLVER:
      MAX_ITER: 300
      WARMUP_ITERS: 30
    ```
    """

    name = "short-training"
    topic = Topic.SCHEDULE
    not_for = ("Ultralytics",)
