"""Trainings that resume an earlier one."""

from detcheck.core.topic import Topic
from detcheck.rules.registry import Rule


class ResumeIgnoresSetting(Rule):
    """A resumed training has no step left, or has other settings than its checkpoint.

    ## Why is this bad?
    Resuming restores the iteration and the optimizer, with its learning rate. If the earlier run has reached
    `MAX_ITER`, nothing is trained. A new `BASE_LR` has no effect. Detectron2 warns of neither.

    Ultralytics takes most arguments from the checkpoint, also `epochs`. It cannot resume a run that has finished.

    ## Example
    This continues a training that has finished:
    ```python script end
    cfg.SOLVER.BASE_LR = 0.001
    second = DefaultTrainer(cfg)
    second.resume_or_load(resume=True)
    second.train()
    ```

    ## Fix
    To train for longer, raise `MAX_ITER`. To train with other settings, start a new run from those weights.
    ```python script end
    cfg.SOLVER.BASE_LR = 0.001
    cfg.MODEL.WEIGHTS = os.path.join(cfg.OUTPUT_DIR, "model_final.pth")
    second = DefaultTrainer(cfg)
    second.resume_or_load(resume=False)
    second.train()
    ```
    """

    name = "resume-ignores-setting"
    topic = Topic.WEIGHTS
    frameworks = ("Detectron2", "Ultralytics", "MMDetection")
