"""The part of `--smoke` that runs in the training environment. Each framework adds its own `probe` package to it.

These files run on Python 3.7 and later, where detcheck need not be installed. So they import only the standard library,
the framework, and each other by relative imports. `app/smoke/process.py` copies them into a temporary package.
"""
