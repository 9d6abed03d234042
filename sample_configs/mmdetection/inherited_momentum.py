# Dicts are merged, so AdamW also gets the momentum of the base's SGD.
_base_ = "valid.py"

optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.0001))
