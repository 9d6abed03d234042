# nc counts the background, which is not a class.
train: images/train
val: images/val
nc: 5
names: [square, triangle, diamond, house]
