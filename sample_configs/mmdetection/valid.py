# A small RetinaNet for the four shapes of the sample data. Run it from the top folder of the repository.
default_scope = "mmdet"
data_root = "sample_configs/data/"
metainfo = dict(classes=("square", "triangle", "diamond", "house"))
max_epochs = 24

model = dict(
    type="RetinaNet",
    data_preprocessor=dict(type="DetDataPreprocessor", mean=[128, 128, 128], std=[64, 64, 64], pad_size_divisor=32),
    backbone=dict(type="ResNet", depth=18, out_indices=(1, 2, 3)),
    neck=dict(type="FPN", in_channels=[128, 256, 512], out_channels=32, num_outs=3),
    bbox_head=dict(
        type="RetinaHead",
        num_classes=4,
        in_channels=32,
        feat_channels=32,
        stacked_convs=1,
        anchor_generator=dict(type="AnchorGenerator", scales=[2, 3, 4], ratios=[1.0], strides=[8, 16, 32]),
        loss_cls=dict(type="FocalLoss", use_sigmoid=True),
    ),
    train_cfg=dict(
        assigner=dict(type="MaxIoUAssigner", pos_iou_thr=0.5, neg_iou_thr=0.4, min_pos_iou=0),
        allowed_border=-1,
        pos_weight=-1,
    ),
    test_cfg=dict(nms_pre=500, score_thr=0.05, nms=dict(type="nms", iou_threshold=0.5), max_per_img=100),
)

train_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadAnnotations", with_bbox=True),
    dict(type="Resize", scale=(128, 128), keep_ratio=True),
    dict(type="RandomFlip", prob=0.5),
    dict(type="PackDetInputs"),
]
test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="Resize", scale=(128, 128), keep_ratio=True),
    dict(type="PackDetInputs"),
]
train_dataloader = dict(
    batch_size=2,
    num_workers=2,
    persistent_workers=True,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(
        type="CocoDataset",
        data_root=data_root,
        metainfo=metainfo,
        ann_file="coco/train.json",
        data_prefix=dict(img="images/"),
        pipeline=train_pipeline,
    ),
)
val_dataloader = dict(
    batch_size=1,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="CocoDataset",
        data_root=data_root,
        metainfo=metainfo,
        ann_file="coco/val.json",
        data_prefix=dict(img="images/"),
        test_mode=True,
        pipeline=test_pipeline,
    ),
)
val_evaluator = dict(type="CocoMetric", ann_file=data_root + "coco/val.json", metric="bbox")
test_dataloader = val_dataloader
test_evaluator = val_evaluator

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=max_epochs, val_interval=12)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="SGD", lr=0.002, momentum=0.9))
param_scheduler = [dict(type="MultiStepLR", milestones=[16, 22])]
