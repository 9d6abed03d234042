# Without its comma, the tuple is text.
_BASE_: sound.yaml
DATASETS:
  TRAIN: ("shapes_train")
