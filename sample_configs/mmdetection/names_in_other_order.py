# Labels follow the order of the file's categories, so a square would be shown as a diamond.
_base_ = "valid.py"

metainfo = dict(classes=("diamond", "house", "square", "triangle"))
train_dataloader = dict(dataset=dict(metainfo=metainfo))
val_dataloader = dict(dataset=dict(metainfo=metainfo))
