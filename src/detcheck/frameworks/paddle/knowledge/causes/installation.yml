# Causes for `detcheck explain`, in the format of app/explain/log_patterns.py.
# Versions and installation.

zero-dimensional-tensor:
  summary: >-
    The versions do not fit each other. Since Paddle 2.6, one element of a tensor has no dimension, and PaddleDetection
    2.6 and older expect it to have one.
  fix: Update PaddleDetection, or install Paddle 2.5. With Paddle 2.6, you can set the environment variable `FLAGS_set_to_1d=1`.
  rules: [incompatible-versions]
  errors:
    - ["The axis is expected to be in range of [0, 0)", ppdet/modeling]

paddle-version:
  summary: The versions of Paddle and PaddleDetection do not fit each other.
  fix: >-
    Install the Paddle version that your release of PaddleDetection names in its installation guide, or check out the
    release for your Paddle. Older releases need `paddle.fluid`, which Paddle 2.6 has removed.
  errors:
    - PaddlePaddle version ... or higher is required
    - "AttributeError: module 'paddle...' has no attribute"
    - "ImportError: cannot import name ... from 'paddle"
    - No module named 'paddle.
    - Tensor' object has no attribute
    - ["got an unexpected keyword argument", "<at>...: ...paddle."]
    - ["got an unexpected keyword argument", "<at>...: ...fluid."]
    - ["got an unexpected keyword argument", "<last>...-packages/paddle/"]
    - ["got an unexpected keyword argument", "<at>...: ...nn."]
    - ["got an unexpected keyword argument", "<at>...: ...F."]
    - "'paddle....libpaddle...' object has no attribute"
    - "'paddle.fluid.core_avx...' object has no attribute"
    - "'Variable' object has no attribute"
    - VarBase' object has no attribute
    - ["iteration over a 0-d array", ppdet/]
    - ["len() of unsized object", ppdet/]
    - ["len() of a 0-D tensor", ppdet/]
    - ["IndexError: too many indices for array", "<at>....numpy()[0]"]
    - Operator ... is not registered
    - Operator ... has not been registered
    - only integer scalar arrays can be converted to a scalar index
    - too many indices for array...array is 0-dimensional
    - The starting index ... of slice is out of bounds in tensor
    - ["must be list of int, but got", ppdet/modeling]
    - ["Each value of attribute 'shape' is expected to be no less than 0", fill_constant]
    - Type promotion only support calculations between
    - ["(InvalidArgument) ...(): argument ... must be", ppdet/modeling]
    - The kernel with key ... is not registered
    - There are no kernels which are registered
    - Each dimension value of 'shape' in ReshapeOp must not be negative

static-graph-mode:
  summary: Code for the static graph of Paddle 1 runs under Paddle 2, which starts in dynamic mode.
  fix: Use a 2.x release of PaddleDetection, or call `paddle.enable_static()` at the start of the script.
  errors:
    - we turn on dynamic graph mode by default
    - is only supported in static graph mode
    - in dygraph mode. Please call 'paddle.enable_static()'

not-installed:
  summary: PaddleDetection is not installed, and its folder is not on the Python path.
  fix: Run `pip install -e .` in the checkout, or add that folder to `PYTHONPATH`.
  errors:
    - No module named 'ppdet'

two-copies:
  summary: Python imports an installed `ppdet` from another release, in place of the one in your checkout.
  fix: Run `pip uninstall paddledet`, and start the script from the checkout.
  errors:
    - No module named 'ppdet.
    - "ImportError: cannot import name ... from 'ppdet"
    - Module class already registered
    - object has no attribute 'check_or_download_dataset'

missing-operators:
  summary: The custom operators for rotated boxes or deformable attention are not compiled.
  fix: Run `python setup.py install` in `ppdet/ext_op`, or in the folder that the message names.
  errors:
    - No module named 'ext_op'
    - No module named 'rbox_iou_ops'
    - No module named 'deformable_detr_ops'

label-not-listed:
  summary: An XML file has a class name that is not in the label list of `x2coco.py`.
  fix: Add the name to the file of `--voc_label_list`, or correct its spelling in the XML file.
  errors:
    - label is not in label2id

paddle-not-loaded:
  kind: symptom
  summary: The compiled core of Paddle cannot be loaded. A library that it needs is missing, or the build is for another system.
  fix: Read the first error of `python -c "import paddle"`. Install one Paddle package that fits your Python and your CUDA version.
  errors:
    - "NameError: name 'libpaddle' is not defined"
    - Can not import paddle core
    - Can not import avx core

zlib-clash:
  summary: Paddle's own copy of zlib clashes with the one that another package, such as pycocotools, uses.
  fix: Import that package before `paddle`, at the top of the script, or install another version of Paddle.
  errors:
    - Error -2 while decompressing data
    - inflateReset2
    - [Segmentation fault, inflateReset2]
