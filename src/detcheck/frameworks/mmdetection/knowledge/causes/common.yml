# Causes for `detcheck explain`, in the format of app/explain/log_patterns.py.
# Additions to the causes in frameworks/common/causes/.

diverged-loss:
  fix: >-
    Scale the `lr` of the optimizer to your total batch size, or pass `--auto-scale-lr`: most configs are meant for 8 GPUs.
    Keep the warm-up, and try without `--amp`. `detcheck CONFIG` finds invalid boxes, which can also cause this.
  warnings:
    - "loss: nan"

gpu-memory:
  fix: >-
    Lower `train_dataloader.batch_size` (in 2.x, `data.samples_per_gpu`) or the `scale` of the resize, or pass `--amp`. With
    hundreds of objects in an image, set `gpu_assign_thr=100` in `MaxIoUAssigner`.

no-gpu:
  errors:
    - Torch not compiled with CUDA enabled
    - AmpOptimizerWrapper is only available training on gpu

gpu-kernel-failed:
  fix: >-
    Usually a label is too high for `num_classes`, which `detcheck CONFIG` finds. Otherwise, run with
    `CUDA_LAUNCH_BLOCKING=1` to see the real place.
