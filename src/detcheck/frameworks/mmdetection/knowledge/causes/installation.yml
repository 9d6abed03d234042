# Causes for `detcheck explain`, in the format of app/explain/log_patterns.py.
# Versions and installation.

mmcv-version:
  summary: MMCV {installed} is installed, and this release of MMDetection does not accept that version.
  fix: Install a version in the range that the error gives, with `mim install`. For MMDetection 3.3, that is `mmcv==2.1.0`; for 2.x, it is `mmcv-full`.
  rules: [incompatible-versions]
  errors:
    - MMCV=={installed} is used but incompatible. Please install

mmengine-version:
  summary: MMEngine {installed} is installed, and this release of MMDetection does not accept that version.
  fix: Install a version in the range that the error gives, with `mim install`.
  errors:
    - MMEngine=={installed} is used but incompatible. Please install

mmcv-without-operators:
  summary: The installed MMCV has no compiled operators. It is `mmcv-lite`, or `mmcv` 1.x in place of `mmcv-full`.
  fix: Uninstall all three of those packages. Then run `mim install mmcv==2.1.0` or, for MMDetection 2.x, `mim install mmcv-full`.
  errors:
    - No module named 'mmcv._ext'

mmcv-build:
  summary: The operators of MMCV were compiled {case}.
  fix: >-
    Uninstall `mmcv` or `mmcv-full`, and install it again with `mim install`, which picks the wheel for your PyTorch and CUDA.
    If there is no such wheel, use an older PyTorch, such as 2.1.
  cases:
    "mmcv/_ext...undefined symbol": for another version of PyTorch
    "DLL load failed while importing _ext": for another version of PyTorch or CUDA
    "_impl: implementation for device cuda...not found": without CUDA
    is not compiled with GPU support: without CUDA

code-for-2x:
  summary: The code or the config is written for MMDetection 2.x and MMCV 1.x, and newer versions are installed.
  fix: Install `mmdet==2.28.2` and `mmcv-full==1.7.2` in an environment of their own, or port the code to 3.x.
  errors:
    - No module named 'mmcv.runner'
    - No module named 'mmcv.parallel'
    - No module named 'mmcv.fileio'
    - No module named 'mmdet.core'
    - No module named 'mmdet.datasets.pipelines'
    - No module named 'mmdet.datasets.builder'
    - No module named 'mmdet.models.builder'
    - cannot import name 'Config' from 'mmcv'
    - cannot import name 'DictAction' from 'mmcv'
    - module 'mmcv' has no attribute 'Config'
    - cannot import name 'build_dataset' from 'mmdet
    - cannot import name 'build_detector' from 'mmdet
    - cannot import name 'train_detector' from 'mmdet
    - cannot import name 'set_random_seed' from 'mmdet
    - cannot import name 'show_result_pyplot' from 'mmdet

code-for-3x:
  summary: The code or the config is written for MMDetection 3.x, and 2.x is installed.
  fix: Run `mim install mmengine mmcv==2.1.0 mmdet==3.3.0`, after you have uninstalled `mmcv-full`.
  errors:
    - No module named 'mmdet.registry'
    - No module named 'mmdet.structures'
    - No module named 'mmcv.transforms'
    - cannot import name 'DetInferencer' from 'mmdet
    - __init__() got an unexpected keyword argument 'data_preprocessor'

keys-of-other-release:
  summary: The script reads `{case}`, which the config does not have. The two are for different major releases of MMDetection.
  fix: Use a config of the release that the script is for. In 3.x, `train_dataloader` and `test_dataloader` replace `data`.
  cases:
    "'ConfigDict' object has no attribute 'data'": data
    "'ConfigDict' object has no attribute 'test_dataloader'": test_dataloader
    "'ConfigDict' object has no attribute 'train_dataloader'": train_dataloader
    "'ConfigDict' object has no attribute 'log_config'": log_config

yapf-version:
  summary: MMCV 1.x and MMEngine before 0.9 format the config with an argument that yapf 0.40.2 has removed.
  fix: Run `pip install yapf==0.40.1`.
  errors:
    - FormatCode() got an unexpected keyword argument 'verify'

torch-too-new:
  summary: This release of MMEngine or MMCV is older than your PyTorch.
  fix: Install the newest `mmengine` or, for MMDetection 2.x, `mmcv-full==1.7.2`. If the error stays, use an older PyTorch.
  errors:
    - Adafactor is already registered in optimizer
    - "'MMDistributedDataParallel' object has no attribute '_use_replicated_tensor_module'"
    - "'MMDistributedDataParallel' object has no attribute '_sync_params'"
    - ["'int' object has no attribute 'type'", _get_stream]

local-rank:
  summary: PyTorch 2 starts each process with `--local-rank`, and the script knows only `--local_rank`.
  fix: Add `'--local-rank'` to that `add_argument` call in the script, or start it with `torchrun`.
  errors:
    - "error: unrecognized arguments: --local-rank"

checkpoint-with-objects:
  summary: PyTorch 2.6 and later refuse the checkpoints of mmengine, which contain other objects than tensors.
  fix: If you trust the file, set the environment variable `TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1`.
  errors:
    - Weights only load failed
