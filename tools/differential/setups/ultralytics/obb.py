from ultralytics import YOLO

model = YOLO("model.yaml")
model.train(cfg="arguments.yaml", data="data.yaml", pretrained="weights/start.pt", fraction=1.0, plots=False)
