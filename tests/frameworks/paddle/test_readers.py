import pytest

from tests.support.paddle_checkout import take_as_verified, write_checkout

RESIZE = "Resize: {target_size: [128, 128], keep_ratio: false}"
NORMALIZE = "NormalizeImage: {mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25]}"
FIVE_ANCHORS = [[24, 24], [32, 32], [40, 40], [48, 48], [56, 56]]
PPYOLOE = f"""
YOLOv3: {{backbone: CSPResNet, neck: CustomCSPPAN, yolo_head: PPYOLOEHead, post_process: null}}
CustomCSPPAN: {{act: swish}}
eval_size: [128, 128]
TrainReader: {{batch_transforms: [{NORMALIZE}, Permute: {{}}, PadGT: {{}}]}}
"""


def steps(reader, *names):
    written = ", ".join(name if ":" in name else f"{name}: {{}}" for name in names)
    return f"{reader}Reader: {{sample_transforms: [{written}]}}"


@pytest.mark.parametrize(
    ("expected", "old", "new", "fix"),
    [
        ("error missing-step", "    - Decode: {}\n", "", "add Decode first in TrainReader.sample_transforms"),
        ("error missing-step", "    - NormalizeBox: {}\n", "", "add NormalizeBox before Gt2YoloTarget"),
        ("error missing-step", "    - BboxXYXY2XYWH: {}\n", "", "add BboxXYXY2XYWH before Gt2YoloTarget"),
        ("error missing-step", "    - Permute: {}\n", "", "add Permute before Gt2YoloTarget"),
        ("error missing-step", "    - Gt2YoloTarget", "#", "add Gt2YoloTarget at the end of TrainReader.batch"),
        ("error unbatchable-samples", "    - PadBox", "#", "add PadBox"),
        ("error unbatchable-samples", "batch_size: 2", "batch_size: 2\n  collate_batch: false", "collate_batch: true"),
        ("error misplaced-step", "- RandomFlip", "- Permute", "move Permute after Resize"),
        ("error misplaced-step", "- RandomFlip", "- NormalizeBox", "move NormalizeBox after Resize"),
        ("error misplaced-step", "- RandomFlip", "- PadBatch", "move it to batch_transforms"),
        ("error misplaced-step", "- Decode: {}\n    - RandomFlip", "- RandomFlip: {}\n    - Decode", "move Decode"),
        ("error missing-step", "batch_size: 2", "batch_size: 2\n  mixup_epoch: 1", "mixup_epoch: -1"),
        ("warning idle-step", "- RandomFlip", "- Mixup", "set mixup_epoch"),
        (
            "error anchor-mismatch",
            "anchors: *anchors",
            "anchors: [[1, 1], [2, 2], [3, 3], [4, 4], [5, 5], [6, 6]]",
            "same",
        ),
        ("error anchor-mismatch", "anchor_masks: *masks", "anchor_masks: [[3, 4, 5], [2], [0, 1]]", "same"),
        ("error anchor-mismatch", "[[4, 5], [2, 3]", "[[5, 6], [2, 3]", "from 0"),
        ("warning anchor-mismatch", "anchors: *anchors", f"anchors: {FIVE_ANCHORS}", "missing anchors"),
        ("error anchor-mismatch", "anchors: *anchors", f"anchors: {FIVE_ANCHORS}, iou_thresh: 0.5", "missing anchors"),
        ("error anchor-mismatch", "anchor_masks: *masks", "anchor_masks: [[5, 6], [3, 4], [1, 2]]", "same"),
        ("error stride-mismatch", "[32, 16, 8]", "[8, 16, 32]", "same"),
        ("error stride-mismatch", "[32, 16, 8]", "[32, 16]", "each level"),
        ("warning too-many-boxes", "num_max_boxes: 8", "num_max_boxes: 2", "num_max_boxes: 3"),
        ("error input-size-mismatch", "[128, 128]", "[126, 128]", "multiple of 32"),
    ],
)
def test_the_yolo_training_reader(project, expected, old, new, fix):
    project.replace(project.bases / "yolo.yml", old, new)
    assert fix in project.expect(expected).findings[0].fix


@pytest.mark.parametrize(
    ("expected", "text", "model"),
    [
        ("error missing-data-field", "TrainDataset: {data_fields: [gt_bbox, gt_class]}", "yolo"),
        ("error missing-data-field", "TrainDataset: {data_fields: [image, gt_box, gt_class]}", "rcnn"),
        ("error missing-data-field", "EvalDataset: {data_fields: [image, gt_bbox, gt_class]}", "voc"),
        ("error missing-data-field", "TrainDataset: {data_fields: [image, gt_bbox, gt_class]}", "mask"),
        ("note unknown-data-field", "TrainDataset: {data_fields: [image, gt_bbox, gt_class, difficult]}", "yolo"),
        ("warning unknown-data-field", "TrainDataset: {data_fields: [image, gt_bbox, gt_class, iscrowd]}", "yolo"),
        ("error unbatchable-samples", "TrainDataset: {data_fields: [image, gt_bbox, gt_class, gt_poly]}", "yolo"),
        ("error unbatchable-samples", "TrainReader: {batch_transforms: []}", "rcnn"),
        ("error input-size-mismatch", "TrainReader: {batch_transforms: [], batch_size: 1}", "rcnn"),
        ("error unbatchable-samples", "TrainReader: {collate_batch: true, batch_size: 1}", "rcnn"),
        (
            "",
            "TrainReader: {collate_batch: true, batch_size: 1}\n"
            "TrainDataset: {data_fields: [image, gt_bbox, gt_class]}",
            "rcnn",
        ),
        ("error missing-step", steps("Eval", "Decode", RESIZE, NORMALIZE), "yolo"),
        ("error input-size-mismatch", steps("Eval", "Decode", NORMALIZE, "Permute"), "yolo"),
        ("error normalisation-mismatch", steps("Eval", "Decode", RESIZE, "Permute"), "yolo"),
        ("warning normalisation-mismatch", steps("Eval", "Decode", RESIZE, "NormalizeImage", "Permute"), "yolo"),
        ("", steps("Test", "Permute"), "yolo"),
        ("", steps("Train", "Decode", "Mixup", RESIZE).replace("{s", "{mixup_epoch: 1, s"), "yolo"),
        (
            "error misplaced-step",
            steps("Train", "Decode", "Mosaic", RESIZE).replace("{s", "{mixup_epoch: 1, mosaic_epoch: -1, s"),
            "yolo",
        ),
        ("error unbatchable-samples", steps("Train", "Decode", RESIZE, "RandomCrop"), "yolo"),
        ("error no-full-batch", "TrainReader: {batch_size: 5}", "yolo"),
        ("", "TrainReader: {batch_size: 5, drop_last: false}", "yolo"),
        ("", "TrainReader: {batch_size: 5}\nTrainDataset: {repeat: 2}", "yolo"),
        ("error misplaced-step", steps("Eval", "Decode", RESIZE, "Pad: {size: 96}", NORMALIZE), "yolo"),
        ("error level-mismatch", "MobileNet: {feature_maps: [6, 13]}", "yolo"),
        ("error level-mismatch", "ResNet: {return_idx: [1, 2, 3]}", "rcnn"),
        ("warning level-mismatch", "RPNHead: {anchor_generator: {anchor_sizes: [[16], [32]]}}", "rcnn"),
        ("error level-mismatch", PPYOLOE + "PPYOLOEHead: {fpn_strides: [8, 16, 32]}", "yolo"),
        ("error invalid-value", PPYOLOE.replace("[128, 128]", "128"), "yolo"),
        ("", PPYOLOE, "yolo"),
        ("error input-size-mismatch", PPYOLOE.replace("[128, 128]", "[160, 160]"), "yolo"),
        ("error missing-step", PPYOLOE.replace(", PadGT: {}", ""), "yolo"),
    ],
)
def test_readers_against_the_model(project, expected, text, model):
    project.expect(expected, text, model)


def test_a_tagged_dataset_loses_the_inherited_data_fields(project):
    text = (
        "TrainDataset: !COCODataSet {dataset_dir: sample_configs/data, image_dir: images, anno_path: coco/train.json}"
    )
    (finding,) = project.expect(
        "error missing-data-field", f"{text}\n{steps('Train', 'Decode', 'RandomCrop')}"
    ).findings
    assert "makes up ten boxes" in finding.consequence
    assert "replaces the inherited" in finding.related[-1].message


def test_an_unknown_operator_hides_only_what_follows_it(project):
    report = project.expect("", steps("Train", "MyDecoder", RESIZE))
    assert "reader inputs" in [item.check for item in report.skipped]
    project.expect("error missing-step", steps("Train", RESIZE, "MyDecoder"))


def test_images_of_one_size_need_no_padding(project):
    project.edit_coco("train", lambda coco: [image.update(width=160, height=160) for image in coco["images"]])
    text = steps("Train", "Decode")
    project.expect("", text, images="off")
    assert any("depends on their sizes" in item.reason for item in project.expect("", text, data=False).skipped)


def test_a_head_that_needs_an_object_in_every_image(project):
    project.edit_coco("train", lambda coco: coco["annotations"].pop(5))
    retina = "architecture: RetinaNet\nRetinaNet: {backbone: ResNet, neck: FPN, head: RetinaHead}\n"
    retina += "MaxIoUAssigner: {positive_overlap: 0.5, negative_overlap: 0.4}\n"
    retina += "FPN: {out_channel: 256}\nResNet: {return_idx: [1, 2, 3]}\n"
    project.expect("warning images-without-objects", retina + "TrainDataset: {allow_empty: true}", "rcnn")
    project.expect("error channel-mismatch", retina.replace("256", "128"), "rcnn", ignore=["left-out"])


POSE = """
architecture: TopDownHRNet
metric: KeyPointTopDownCOCOEval
num_joints: &joints %d
TopDownHRNet: {backbone: HRNet, width: 18, num_joints: *joints, flip_perm: [[1, 2]]}
TrainDataset: !KeypointTopDownCocoDataset
  <<: &pose {dataset_dir: sample_configs/data, image_dir: images, num_joints: *joints, trainsize: [96, 128]}
  anno_path: coco/train.json
EvalDataset: !KeypointTopDownCocoDataset {<<: *pose, anno_path: coco/train.json}
TrainReader:
  sample_transforms: &crop [TopDownAffine: {trainsize: [96, 128]}, ToHeatmapsTopDown: {hmsize: [24, 32], sigma: 1}]
  batch_transforms: &permute [Permute: {}]
EvalReader: {sample_transforms: *crop, batch_transforms: *permute}
"""


@pytest.mark.parametrize(
    ("expected", "joints", "points", "mode"),
    [
        ("", 17, [9, 9, 2] * 17, None),
        ("", 5, [9, 9, 2] * 5, "train"),
        ("error keypoint-count-mismatch", 5, [9, 9, 2] * 5, None),
        ("error keypoint-count-mismatch", 17, [9, 9, 2] * 5, "train"),
        ("warning keypoint-count-mismatch", 4, [9, 9, 2] * 5, "train"),
        ("error invalid-keypoints", 17, [9, 9] * 17, "train"),
    ],
)
def test_keypoint_counts(project, expected, joints, points, mode):
    project.edit_coco(
        "train",
        lambda coco: [row.update(keypoints=points, num_keypoints=1, category_id=1) for row in coco["annotations"]],
    )
    project.expect(expected, POSE % joints, mode=mode)


@pytest.mark.parametrize(
    ("expected", "old", "new", "category"),
    [
        ("error heatmap-size-mismatch", "[24, 32]", "[48, 64]", 1),
        ("error keypoint-count-mismatch", "[[1, 2]]", "[[16, 17]]", 1),
        ("error metric-mismatch", "KeyPointTopDownCOCOEval", "COCO", 1),
        ("error keypoint-category-id", "", "", 2),
    ],
)
def test_keypoint_settings(project, expected, old, new, category):
    fields = {"keypoints": [9, 9, 2] * 17, "num_keypoints": 17, "category_id": category}
    project.edit_coco("train", lambda coco: [row.update(fields) for row in coco["annotations"]])
    project.expect(expected, (POSE % 17).replace(old, new))


METRIC = """
class KeyPointTopDownCOCOEval:
    def accumulate(self):
        keep = oks_nms(found, 0.9%s)
        coco_eval = COCOeval(self.coco, found, 'keypoints')
        %s
"""
SIMILARITY = "def oks_iou(g, d, sigmas=None):\n    if sigmas is None:\n        sigmas = np.array(%s) / 10.0\n"
FIVE_SIGMAS = "coco_eval.params.kpt_oks_sigmas = np.array([.1, .1, .1, .1, .1]) / 10"


@pytest.mark.parametrize(
    ("scoring", "nms_argument", "nms_sigmas", "message"),
    [
        ("", "", 17, "the metric is for 17"),
        (f"# {FIVE_SIGMAS}", "", 17, "the metric is for 17"),
        (FIVE_SIGMAS.replace(".1, ", "", 1), "", 5, "the metric is for 4"),
        (FIVE_SIGMAS, "", 17, "the NMS of the metric is for 17"),
        (FIVE_SIGMAS, "", 5, None),
        (FIVE_SIGMAS, ", sigmas=mine", 17, None),
        ("coco_eval.params.kpt_oks_sigmas = np.ones(self.num_joints) / 10", "", 5, None),
        ("", "", 5, None),
    ],
)
def test_sigmas_are_read_from_the_users_checkout(project, monkeypatch, scoring, nms_argument, nms_sigmas, message):
    fields = {"keypoints": [9, 9, 2] * 5, "num_keypoints": 5, "category_id": 1}
    project.edit_coco("train", lambda coco: [row.update(fields) for row in coco["annotations"]])
    write_checkout(project)
    take_as_verified(monkeypatch)
    project.write("ppdet/metrics/keypoint_metrics.py", METRIC % (nms_argument, scoring))
    project.write("ppdet/modeling/keypoint_utils.py", SIMILARITY % ([0.5] * nms_sigmas))
    report = project.expect("error keypoint-count-mismatch" if message else "", POSE % 5)
    assert not message or message in report.findings[0].message
    is_undecided = any("pycocotools" in item.reason for item in report.skipped)
    assert is_undecided == (not scoring and nms_sigmas == 5)


def test_centernets_targets_do_not_take_the_shared_class_count(project):
    text = (
        "architecture: CenterNet\nCenterNet: {backbone: DLA}\nTrainReader: {batch_transforms: [], sample_transforms: "
    )
    text += "[Decode: {}, FlipWarpAffine: {}, Permute: {}, Gt2CenterNetTarget: {%s}]}"
    project.expect("error conflicting-class-counts", text % "", mode="train")
    project.expect("", text % "num_classes: 4", mode="train")


@pytest.mark.parametrize(
    ("text", "mode", "words"),
    [
        ("TopDownHRNet: {flip_perm: null}", None, "must be a list of pairs"),
        ("TopDownHRNet: {flip_perm: null}", "train", ""),
        ("TopDownHRNet: {flip_perm: null, flip: false}", None, ""),
        ("TopDownHRNet: {flip_perm: [0, 2, 1]}", None, "must be a list of pairs"),
        ("HRNet: {width: 48}", None, "must be 48"),
        ("HRNet: {width: 20}", None, "must be 18, 30"),
        ("TopDownHRNet: {backbone: LiteHRNet}\nLiteHRNet: {network_type: naive}", None, "must be 30"),
        ("TopDownHRNet: {backbone: LiteHRNet, width: 40}\nLiteHRNet: {network_type: lite_18}", None, ""),
    ],
)
def test_the_arguments_of_a_keypoint_model(project, text, mode, words):
    project.config(POSE % 17)
    path = project.write("pose.yml", f"_BASE_: [mine.yml]\n{text}\n")
    report = project.expect("error invalid-value" if words else "", path=path, mode=mode, data=False)
    assert all(words in error.message for error in report.errors)


def test_a_student_needs_its_slim_config(project):
    student = """
architecture: GFL
GFL: {backbone: ResNet, neck: FPN, head: LDGFLHead}
FPN: {out_channel: 256, extra_stage: 1}
TrainReader:
  batch_transforms:
    - PadBatch: {pad_to_stride: 32}
    - Gt2GFLTarget: {num_classes: 4, downsample_ratios: [8, 16, 32, 64, 128], compute_vlr_region: %s}
"""
    (error,) = project.expect("error invalid-value", student % "false", "rcnn", data=False).errors
    assert "--slim_config" in error.fix

    project.write("slim.yml", "slim: Distill\nslim_method: LD\n")
    command = ("--no-data", "--", "python", "tools/train.py", "-c", "mine.yml", "--slim_config", "slim.yml")
    assert "set compute_vlr_region: true" in project.run(*command)[1]
    project.config(student % "true", "rcnn")
    status, output, _ = project.run(*command)
    assert status == 0, output
