# The data YAML of each script in this folder.
shared:
  train: data/images/train
  val: data/images/val
  names: [square, triangle, diamond, house]
detect: # as Roboflow exports it
  train: ../data/images/train
  val: ../data/images/val
  nc: 4
segment:
  path: data
  train: train.txt
  val: val.txt
  names: {"0": square, "1": triangle, "2": diamond, "3": house}
pose:
  kpt_shape: [3, 3]
  flip_idx: [0, 2, 1]
obb:
  train: [data/images/train]
  nc: 4
validate:
  path: data
  train: images/train
  val: images/val
  test: images/val
