"""Parts of a model that do not fit together."""

from detcheck.core.topic import Topic
from detcheck.rules.registry import Rule


class AnchorMismatch(Rule):
    """The anchor settings do not agree with each other.

    ## Why is this bad?

    The run stops, or the model learns wrong box sizes.

    - PaddleDetection: `Gt2YoloTarget` builds its targets for other anchors than `YOLOv3Head` predicts from. Change both
      together.
    - Detectron2: the sizes and the aspect ratios must each be one list for all feature levels, or one list for each
      level. The lists of all levels must have the same length.

    ## Example

    The RPN of this Detectron2 config uses three feature levels:

    ```yaml detectron2
    MODEL:
      ANCHOR_GENERATOR:
        SIZES: [[16], [32]]
    ```

    ## Fix

    Give one list for each level:

    ```yaml detectron2
    MODEL:
      ANCHOR_GENERATOR:
        SIZES: [[16], [32], [64]]
    ```
    """

    name = "anchor-mismatch"
    topic = Topic.MODEL
    frameworks = ("PaddleDetection", "Detectron2")


class ChannelMismatch(Rule):
    """A layer expects another number of channels than it gets.

    ## Why is this bad?

    The run stops at the first batch, with an error about tensor shapes.

    - PaddleDetection: a head is set up for another number of channels than the module before it gives.
    - Detectron2: a YAML config computes these numbers, but a LazyConfig states each number of channels or anchors. So
      `fc_dims` and the `input_shape` of the predictor must change together, and so must the depth of a ResNet and
      `top_block.in_channels`.

    ## Example

    In a Detectron2 LazyConfig:

    ```python lazy
    model.roi_heads.box_head.fc_dims = [512, 512]
    ```

    ## Fix

    Change both numbers:

    ```python lazy
    from detectron2.layers import ShapeSpec

    model.roi_heads.box_head.fc_dims = [512, 512]
    model.roi_heads.box_predictor.input_shape = ShapeSpec(channels=512)
    ```
    """

    name = "channel-mismatch"
    topic = Topic.MODEL
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")


class LevelMismatch(Rule):
    """Two parts of the model expect different feature levels.

    ## Why is this bad?

    The run stops when it builds the model, or at the first batch. This usually happens after changing the backbone.

    - PaddleDetection: a head is set up for other levels than the backbone gives, or some levels have no anchor sizes.
      After changing the backbone, also set its `return_idx` or `feature_maps`.
    - Detectron2: an `IN_FEATURES` names a level that the backbone does not give.
    - TF Object Detection: an SSD has anchors for other levels, or for another number of layers, than its feature
      extractor gives.

    ## Example

    The FPN of this Detectron2 config starts at `p3`:

    ```yaml detectron2
    MODEL:
      ROI_HEADS:
        IN_FEATURES: [p2, p3, p4, p5]
    ```

    ## Fix

    Use only the levels that exist, or add the level to the backbone:

    ```yaml detectron2
    MODEL:
      ROI_HEADS:
        IN_FEATURES: [p3, p4, p5]
    ```
    """

    name = "level-mismatch"
    topic = Topic.MODEL
    not_for = ("Ultralytics",)


class InputSizeMismatch(Rule):
    """The images reach the model at a size that it cannot use.

    ## Why is this bad?

    The run stops with an error about tensor shapes. A neck or a feature pyramid that upsamples needs sides that can be
    halved evenly at every level, as multiples of 32 can.

    - PaddleDetection: also, a head with `eval_size` has its anchors fixed for that size, and the ATSS assigner needs at
      least nine cells on the coarsest level.
    - TF Object Detection: also, the resized image may be too small for the backbone.

    ## Example

    In the `pipeline.config` of an SSD with a feature pyramid:

    ```protobuf tfod-ssd
    model { ssd { image_resizer { fixed_shape_resizer { height: 300 width: 300 } } } }
    ```

    ## Fix

    Use a size that the finding suggests:

    ```protobuf tfod-ssd
    model { ssd { image_resizer { fixed_shape_resizer { height: 320 width: 320 } } } }
    ```
    """

    name = "input-size-mismatch"
    topic = Topic.READER
    frameworks = ("PaddleDetection", "TF Object Detection", "MMDetection")
