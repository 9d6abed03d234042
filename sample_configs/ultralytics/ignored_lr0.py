# With the default optimizer, lr0 has no effect.
from ultralytics import YOLO

model = YOLO("yolo11n.yaml")
model.train(data="sample_configs/ultralytics/valid.yaml", epochs=1, imgsz=128, lr0=0.0001)
