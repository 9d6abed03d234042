from ultralytics import YOLO

model = YOLO("model.yaml", task="segment").load("weights/start.pt")
model.train(
    data="data.yaml",
    epochs=2,
    imgsz=96,
    batch=2,
    mask_ratio=4,
    overlap_mask=True,
    copy_paste=0.2,
    copy_paste_mode="flip",
    close_mosaic=1,
    cache="ram",
    plots=False,
)
