# The dot is the working directory, and not the folder of this file.
path: .
train: images/train
val: images/val
names: [square, triangle, diamond, house]
