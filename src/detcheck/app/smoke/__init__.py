"""`--smoke`: a short real run, after the static check.

`process` starts the probe and passes on its messages. `run` answers them, with the `samples` to try first, and
`findings` turns them into findings. `merge` joins those with the result of the static check.
"""
