from ultralytics import YOLO

model = YOLO("weights/start.pt")
model.val(data="data.yaml", split="val", imgsz=64, batch=2, conf=0.01, iou=0.6, max_det=100, plots=False)
model.predict("data/images/val/5.png", imgsz=[64, 96], conf=0.25, classes=[0, 2], save=False)
