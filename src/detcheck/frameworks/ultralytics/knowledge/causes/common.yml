# Causes for `detcheck explain`, in the format of app/explain/log_patterns.py.
# Additions to the causes in frameworks/common/causes/.

diverged-loss:
  fix: >-
    Pass `amp=False`, which some GPUs such as the GTX 16 series need. Otherwise name an `optimizer` and lower `lr0`, and
    check the labels with `detcheck CONFIG`.
  errors:
    - NaN persisted for <n> epochs
    - is corrupted with NaN/Inf weights
    - detected but no valid last.pt is available
  warnings:
    - <n>G nan

gpu-memory:
  fix: Lower `batch` or `imgsz`, or pass `batch=-1`. To predict on a video or a large folder, pass `stream=True`.

host-memory:
  fix: Lower `workers` or `batch`, and do not pass `cache=True`. To predict on a video or a large folder, pass `stream=True`.

no-gpu:
  fix: Pass `device=cpu`, or install the CUDA build of PyTorch. In Colab and Kaggle, select a runtime with a GPU.
  errors:
    - ["Invalid CUDA 'device=", "torch.cuda.is_available(): False"]

wrong-gpu-number:
  fix: Count the GPUs in `device` from 0, and check `CUDA_VISIBLE_DEVICES`.
  errors:
    - Invalid CUDA 'device=

no-main-guard:
  fix: Put the call of `train` or `val` under `if __name__ == "__main__":`, or pass `workers=0`.

failed-download:
  errors:
    - Download failure for
