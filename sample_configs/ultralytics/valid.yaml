# Nothing is wrong with this one.
train: images/train
val: images/val
nc: 4
names: [square, triangle, diamond, house]
