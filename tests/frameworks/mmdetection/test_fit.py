"""The shared rules on fit, on changes of the valid sample."""

import pytest

import detcheck
from detcheck.app.options import Options
from detcheck.frameworks.mmdetection import MMDetection

BASE = "_base_ = 'sample_configs/mmdetection/valid.py'\n"
TRAIN = "_base_.train_dataloader.dataset"
WARMUP = "dict(type='LinearLR', start_factor=0.001, by_epoch=False, end=500)"
TORCHVISION = "_base_.model.backbone.init_cfg = dict(type='Pretrained', checkpoint='torchvision://resnet18')"
CASES = {
    "long-warm-up": ("note short-training", f"_base_.param_scheduler.insert(0, {WARMUP})"),
    "repeats-outlast-warm-up": (
        "",
        f"_base_.param_scheduler.insert(0, {WARMUP})\n"
        f"train_dataloader = dict(dataset=dict(_delete_=True, type='RepeatDataset', times=20, dataset={TRAIN}))",
    ),
    "late-milestone": ("note invalid-schedule", "train_cfg = dict(max_epochs=20)"),
    "milestone-after-end": (
        "warning invalid-schedule",
        "param_scheduler = [dict(type='MultiStepLR', end=12, milestones=[16, 22])]",
    ),
    "early-cosine": (
        "note invalid-schedule",
        "param_scheduler = [dict(type='CosineAnnealingLR', end=12, eta_min=1e-4)]",
    ),
    "rate-of-zero": ("warning invalid-schedule", "optim_wrapper = dict(optimizer=dict(lr=0))"),
    "no-batch": ("error no-full-batch", "train_dataloader = dict(batch_size=8, drop_last=True)"),
    "few-detections": ("warning too-many-objects", "model = dict(test_cfg=dict(max_per_img=1))"),
    "other-pixels": ("warning pretrained-normalisation", TORCHVISION),
    "same-pixels": (
        "",
        f"{TORCHVISION}\nmodel = dict(data_preprocessor=dict(bgr_to_rgb=True, mean=[124, 116, 104], std=[58, 57, 57]))",
    ),
}


def write(project, text):
    return project.write("mine.py", f"{BASE}{text}\n")


@pytest.mark.parametrize(("expected", "text"), CASES.values(), ids=CASES)
def test_one_change(project, expected, text):
    project.expect(expected, path=write(project, text))


def use_tiny_boxes(coco):
    first = coco["annotations"][0]
    boxes = [[6 + 9 * (number % 8), 6 + 9 * (number // 8), 3, 3] for number in range(24)]
    coco["annotations"] = [
        {"id": number + 1, "image_id": first["image_id"], "category_id": number % 4 + 1, "bbox": box, "area": 9}
        for number, box in enumerate(boxes)
    ]


def test_the_advice_for_tiny_boxes_can_be_pasted(project):
    project.edit_coco("train", use_tiny_boxes)
    [finding] = [one for one in detcheck.check(write(project, "")).findings if one.rule == "boxes-out-of-reach"]
    assert finding.severity == "warning"
    assert "pipeline.2.scale: (" in finding.fix


def test_an_assigner_with_another_measure_than_iou_is_not_simulated(project):
    project.edit_coco("train", use_tiny_boxes)
    text = "model = dict(train_cfg=dict(assigner=dict(iou_calculator=dict(type='BboxDistanceMetric'))))"
    report = detcheck.check(write(project, text))
    assert "boxes-out-of-reach" not in [finding.rule for finding in report.findings]
    assert "does not simulate this MaxIoUAssigner" in report.to_text(verbose=True)


@pytest.mark.parametrize(("min_iou", "reason"), [(0, "match no anchor with an IoU"), (0.3, "get no positive anchor")])
def test_min_pos_iou_decides_whether_a_box_gets_a_weak_anchor(project, min_iou, reason):
    project.edit_coco("train", use_tiny_boxes)
    report = detcheck.check(write(project, f"model = dict(train_cfg=dict(assigner=dict(min_pos_iou={min_iou})))"))
    assert reason in report.to_text()


@pytest.mark.parametrize(("takes_all", "share"), [(True, "1 (50%)"), (False, "2 (100%)")])
def test_a_later_box_takes_all_of_its_best_anchors(project, takes_all, share):
    """All anchors in the inner box also lie in the outer one, whose first anchor is another."""

    def nest(coco):
        first = coco["annotations"][0]
        coco["annotations"] = [first | {"bbox": [30, 30, 44, 44]}, first | {"id": 99, "bbox": [20, 20, 56, 56]}]
        coco["images"] = [image for image in coco["images"] if image["id"] == first["image_id"]]

    project.edit_coco("train", nest)
    assigner = f"dict(pos_iou_thr=0.9, gt_max_assign_all={takes_all})"
    head = "dict(anchor_generator=dict(scales=[1], base_sizes=[32, 900, 900]))"
    text = f"model = dict(bbox_head={head}, train_cfg=dict(assigner={assigner}))" + f"\n{TRAIN}.pipeline.pop(2)" * 2
    assert share in project.run("stats", write(project, text))[1]


@pytest.mark.parametrize(
    "text", [f"{TRAIN}.pipeline.insert(2, dict(type='Rotate'))", "model = dict(train_cfg=dict(allowed_border=9))"]
)
def test_what_is_not_simulated_is_not_checked(project, text):
    project.edit_coco("train", use_tiny_boxes)
    report = detcheck.check(write(project, text))
    assert "boxes-out-of-reach" not in [finding.rule for finding in report.findings]
    assert "does not simulate" in report.to_text()


@pytest.mark.parametrize(
    ("scheduler", "factors"),
    [
        ("type='LinearLR', start_factor=0.5, end=3", [0.5, 0.75, 1, 1]),
        ("type='LinearLR', start_factor=0.5, end=1", [0.5, 0.5, 0.5, 0.5]),
        ("type='ConstantLR', factor=0.5, end=3", [0.5, 0.5, 1, 1]),
        ("type='MultiStepLR', begin=1, milestones=[1]", [1, 1, 0.1, 0.1]),
        ("type='CosineAnnealingLR', T_max=2", [1, 0.5, 0, 0.5]),
        ("type='QuadraticWarmupLR', end=2, convert_to_iter_based=True", [1 / 400, 121 / 400, 1, 1]),
    ],
)
def test_the_rate_at_the_start_of_each_epoch(project, scheduler, factors):
    framework = MMDetection()
    launch = Options().launch
    path = write(project, f"param_scheduler = [dict({scheduler})]")
    [plan] = framework.plans(framework.resolve(path, launch), launch)
    curve = plan.schedule.curve(10)
    assert [curve.rate_at(10 * epoch) / 0.002 for epoch in range(4)] == pytest.approx(factors)


def test_stats_and_its_page_show_the_fit(project):
    project.edit_coco("train", use_tiny_boxes)
    status, output, _ = project.run("stats", write(project, ""), "--html", "page.html")
    assert status == 0
    assert "within the model's reach" in output
    assert "(0%)" in output
    with open("page.html", encoding="utf-8") as page:
        assert "model.test_cfg.max_per_img" in page.read()
