# The base has passed its own max_epochs to train_cfg already, so training still takes 24 epochs.
_base_ = "valid.py"

max_epochs = 100
