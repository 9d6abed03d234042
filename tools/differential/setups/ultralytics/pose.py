from ultralytics import YOLO

model = YOLO("weights/start.pt")
model.train(data="data.yaml", epochs=2, imgsz=64, batch=2, fliplr=0.5, pose=12.0, workers=0, amp=False, plots=False)
