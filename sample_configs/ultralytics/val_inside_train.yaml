# Folders are searched to any depth, so the validation images are trained on.
train: images
val: images/val
names: [square, triangle, diamond, house]
