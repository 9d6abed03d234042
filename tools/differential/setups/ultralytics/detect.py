from ultralytics import YOLO

model = YOLO("weights/start.pt")
model.train(
    data="data.yaml",
    epochs=3,
    imgsz=64,
    batch=4,
    optimizer="SGD",
    lr0=0.01,
    momentum=0.9,
    patience=10,
    seed=1,
    cos_lr=True,
    freeze=2,
    project="runs",
    name="shapes",
    plots=False,
)
