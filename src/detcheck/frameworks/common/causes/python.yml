# Causes for `detcheck explain`, in the format of app/explain/log_patterns.py.
# Errors of Python itself. Their messages name the cause, in the user's code as well as in a library.

missing-file:
  kind: stated
  summary: The file or folder {path} does not exist. A relative path is relative to the folder in which the run was started.
  fix: Correct the path, create or download what is missing, or start the run from another folder.
  errors:
    - "FileNotFoundError: [Errno 2] No such file or directory: '{path}'"
    - "FileNotFoundError: No such file: '{path}'"
    - "FileNotFoundError: ...File {path} does not exist"
    - "NotADirectoryError: ...: '{path}'"
    - "OSError: {path} not found."

unnamed-missing-file:
  kind: stated
  summary: >-
    A file or folder that the run needs does not exist. A relative path is relative to the folder in which the run was
    started.
  fix: Print the path on the line that is shown above, and correct it. `detcheck CONFIG` checks the paths of a config.
  errors:
    - FileNotFoundError
    - No such file or directory
    - NotADirectoryError
    - The system cannot find the
    - [AssertionError, "<at>...assert os.path.exists("]
    - [AssertionError, "<at>...assert os.path.isfile("]
    - [AssertionError, "<at>...assert os.path.isdir("]
    - [AssertionError, "<at>...assert osp.exists("]
    - [AssertionError, "<at>...assert PathManager.isfile("]
    - [AssertionError, "<at>...assert PathManager.exists("]

missing-output-folder:
  summary: The run writes to {path}, but the folder for that file does not exist.
  fix: Create the folder first, or correct the output path.
  errors:
    - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "<at>...open(...'w"]
    - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", '<at>...open(..."w']
    - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "<at>....save("]
    - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "<at>....savefig("]
    - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "<at>....to_csv("]
    - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "<at>...os.mkdir("]
    - "RuntimeError: Parent directory {path} does not exist"

missing-weights-file:
  summary: The weights file {path} does not exist.
  fix: Download the weights that the project names, or train them first, and correct the path.
  errors:
    - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "<at>...torch.load("]
    - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....pth"]
    - ["FileNotFoundError: [Errno 2] No such file or directory: '{path}'", "directory: '....pdparams'"]

empty-path:
  summary: A path is an empty string, because an option or a setting was not given.
  fix: Set the path that the line above uses. In a shell, check that each variable in the command has a value.
  errors:
    - "FileNotFoundError: [Errno 2] No such file or directory: ''"

path-is-none:
  kind: stated
  summary: A path is None, because an option, a setting or an environment variable was not given.
  fix: Set the path that the line above uses. Compare the command with the script's `--help`.
  errors:
    - expected str, bytes or os.PathLike object, not NoneType
    - path should be string, bytes, os.PathLike or integer, not NoneType
    - argument must be str, bytes, or os.PathLike object, not 'NoneType'
    - "AttributeError: 'NoneType' object has no attribute 'endswith'"
    - "AttributeError: 'NoneType' object has no attribute 'startswith'"
    - "AttributeError: 'NoneType' object has no attribute 'seek'"

not-a-path:
  kind: stated
  summary: The line above needs a path, and gets a value of the type {type}.
  fix: Pass one path as text. In a config, put a name that consists of digits in quotes.
  errors:
    - expected str, bytes or os.PathLike object, not {type}
    - path should be string, bytes, os.PathLike or integer, not {type}

folder-for-file:
  kind: stated
  summary: The path {path} is a folder, and the code needs a file.
  fix: Name the file itself or, for several images, use a pattern such as `folder/*.jpg`.
  errors:
    - "IsADirectoryError: ...: '{path}'"

existing-output:
  kind: stated
  summary: The script creates {path}, which exists from an earlier run.
  fix: Remove or rename it, or choose another output path.
  errors:
    - "FileExistsError: ...: '{path}'"

no-permission:
  kind: stated
  summary: The run may not open or write the path in the message. On Windows, this also happens if it is a folder, or is in use.
  fix: Check that the path names a file, and choose an output folder that you can write to.
  errors:
    - PermissionError
    - Permission denied
    - Read-only file system

invalid-windows-path:
  kind: stated
  summary: A path has a character that Windows does not allow. Often a backslash has started an escape, such as `\t` or `\U`.
  fix: Write the path with `/`, and remove characters such as `:`, `?` and `*` from file names.
  errors:
    - "OSError: [Errno 22] Invalid argument: '"
    - "OSError: [WinError 123]"
    - "SyntaxError: (unicode error) 'unicodeescape' codec can't decode"

missing-program:
  summary: The code starts another program, such as ffmpeg, git or a compiler, which is not installed or not on `PATH`.
  fix: Install the program that the line above runs.
  errors:
    - [FileNotFoundError, "<last>...subprocess.py in _execute_child"]

undefined-name:
  kind: stated
  summary: >-
    The name {name} is not defined. Its import or its assignment is missing, has failed or was not run, or the name is
    misspelled.
  fix: Import or define it before this line. In a notebook, run the earlier cells again.
  errors:
    - "NameError: name '{name}' is not defined"

missing-import:
  summary: The code uses a name that it has not imported.
  fix: Add `{case}`. In a notebook, run the cell with the imports again.
  cases:
    "NameError: name 'np' is": import numpy as np
    "NameError: name 'os' is": import os
    "NameError: name 'cv2' is": import cv2
    "NameError: name 'torch' is": import torch
    "NameError: name 'tf' is": import tensorflow as tf
    "NameError: name 'plt' is": import matplotlib.pyplot as plt
    "NameError: name 'cv2_imshow' is": from google.colab.patches import cv2_imshow

unassigned-variable:
  kind: stated
  summary: >-
    The variable {name} has no value, because no branch or loop that sets it has run. Usually an option or a setting has a
    value that the code does not expect, or the input is empty.
  fix: Read the conditions above this line in the source, and correct the value that they test.
  errors:
    - "UnboundLocalError: ...variable '{name}'"

syntax-error:
  kind: stated
  summary: The line that is shown above is not valid Python, or needs a newer version of Python.
  fix: >-
    Correct its syntax or its indentation, and check `python --version`. A shell command needs a terminal, or `!` in a
    notebook.
  errors:
    - "SyntaxError:"
    - "IndentationError:"
    - "TabError:"

web-page-as-script:
  summary: The script is a web page or a notebook that was saved under a `.py` name.
  fix: Download the raw file, or clone the repository.
  errors:
    - ["SyntaxError:", "<!DOCTYPE html>"]
    - ["NameError: name 'null' is not defined", '"execution_count"']

notebook-code:
  summary: The script was exported from a notebook, and uses something that only IPython or Colab has.
  fix: Remove the calls of `get_ipython()`, and replace `cv2_imshow` by `cv2.imwrite`.
  errors:
    - "NameError: name 'get_ipython' is not defined"
    - No module named 'google.colab'
    - "AttributeError: 'NoneType' object has no attribute 'run_line_magic'"

unknown-keyword:
  kind: stated
  summary: >-
    The call passes the argument {name}, which the function does not take. The calling code was written for another
    version or a changed copy of that function, or the name is misspelled.
  fix: Remove or rename the argument, or install the version or the copy of the library that the project names.
  errors:
    - got an unexpected keyword argument '{name}'
    - got multiple values for argument '{name}'

argument-not-passed:
  kind: stated
  summary: >-
    The call does not pass {name}, which the function requires. It is a mistake in the calling line, or that line was
    written for another version of the function.
  fix: Compare the call with the definition of the function. If you have not edited either, take both from the same version.
  errors:
    - "missing <n> required ... argument...: {name}"

argument-count:
  kind: stated
  summary: >-
    The call passes other arguments than the function takes. It is a mistake in the calling line, or that line was
    written for another version of the function.
  fix: Compare the call with the definition of the function. If you have not edited either, take both from the same version.
  errors:
    - positional argument...but <n> ...given
    - "TypeError: ...() takes ... argument...given)"
    - "TypeError: ...() takes no arguments"
    - received an invalid combination of arguments
    - incompatible function arguments

undefined-option:
  kind: stated
  summary: The script reads the option {name}, which its argument parser does not define.
  fix: Add that option to the parser, or use the script and the parser from the same version.
  errors:
    - "AttributeError: 'Namespace' object has no attribute '{name}'"
    - ["AttributeError: {name}", "<last>...absl/flags/_flagvalues.py in __getattr__"]

missing-command-argument:
  kind: place
  summary: The script needs more arguments than the command has.
  fix: Read the usage at the top of the script, and pass them.
  errors:
    - [IndexError, "<at>...sys.argv["]

missing-variable:
  kind: place
  summary: The environment variable {name} is not set.
  fix: Set it. `RANK`, `LOCAL_RANK` and `WORLD_SIZE` are set by a launcher, such as `torchrun`.
  errors:
    - ["KeyError: '{name}'", "<last>.../os.py in __getitem__"]
    - "ValueError: ...environment variable {name} expected, but not set"

not-a-number-text:
  kind: stated
  summary: >-
    The code reads the text {text} as a number. An annotation, a file name or an option does not have the format that it
    expects.
  fix: Find that text in your files, and correct it. To read a coordinate with a decimal point, use `int(float(text))`.
  errors:
    - "ValueError: invalid literal for int() with base 10: {text}"
    - "ValueError: could not convert string to float: {text}"

name-not-in-list:
  kind: stated
  summary: >-
    The name {name} is not in the list in which the code looks it up. Usually the annotations have a class that the list
    of classes lacks.
  fix: Add it to the list, with the same spelling and letter case, or correct the annotation.
  errors:
    - "ValueError: '{name}' is not in list"

too-few-to-sample:
  kind: stated
  summary: The code picks more random items than there are. Usually the dataset or the folder is empty, or is very small.
  fix: Print the length of the list, and check the path that it was read from.
  errors:
    - Sample larger than population
    - Cannot choose from an empty sequence
    - Cannot take a larger sample than population
    - num_samples should be a positive integer

nothing-found:
  kind: stated
  summary: >-
    A list or an array in the line above is empty. Usually no file was found at a path, or an image has no objects or no
    detections.
  fix: Print the list on the line that is shown above, and check where it comes from.
  errors:
    - need at least one array to
    - arg is an empty sequence
    - iterable argument is empty
    - attempt to get argm... of an empty sequence
    - zero-size array to reduction operation
    - is out of bounds for axis 0 with size 0
    - is out of bounds for dimension 0 with size 0
    - No objects to concatenate
    - values to unpack (expected <n>, got 0)

empty-count:
  kind: place
  summary: The code divides by the length of an empty list. Usually no images or annotations were found.
  fix: Check the path of the input, and the file extensions that the script looks for.
  errors:
    - [ZeroDivisionError, "<at>.../ len("]
    - [ZeroDivisionError, "<at>...% len("]

invalid-json:
  kind: stated
  summary: A file that is read as JSON is empty, incomplete or has another format.
  fix: Open the file at the position in the message, and export or download it again.
  errors:
    - "JSONDecodeError:"

wrong-text-encoding:
  kind: stated
  summary: A file that is read as UTF-8 text is binary, or was saved in another encoding, such as GBK or UTF-16.
  fix: Check that the path names the right file, and save that as UTF-8.
  errors:
    - "UnicodeDecodeError: 'utf-8' codec can't decode"

unprintable-text:
  kind: stated
  summary: The terminal or an output file uses an encoding that does not have a character of the text.
  fix: Set the environment variable `PYTHONUTF8=1`.
  errors:
    - "UnicodeEncodeError:"

python-2-text:
  kind: stated
  summary: The code mixes bytes and text, as only Python 2 allowed.
  fix: Open a binary file with `"rb"` or `"wb"`, and convert text with `.encode()` or `.decode()`.
  errors:
    - a bytes-like object is required, not 'str'
    - "has type str, but expected one of: bytes"
    - write() argument must be str, not bytes
    - "'str' object has no attribute 'decode'"

float-for-integer:
  kind: stated
  summary: >-
    A size, a count or an index is a float, where an integer is needed. Python 3.10 and newer libraries no longer
    convert it.
  fix: Use `//` or `int()` for that value, and write counts in the config without a decimal point.
  errors:
    - "'float' object cannot be interpreted as an integer"
    - "'numpy.float<n>' object cannot be interpreted as an integer"
    - integer argument expected, got float
    - slice indices must be integers
    - indices must be integers or slices, not float
    - indices must be integers or slices, not numpy.float

# The cause of these is not known.

missing-key:
  kind: general
  summary: The code looks up {key} in a dictionary that does not have this key.
  fix: Print the keys of the dictionary in the line above. `detcheck CONFIG` checks the settings and the annotations.
  errors:
    - "KeyError: {key}"

missing-attribute:
  kind: general
  summary: >-
    An object of the class {type} has no attribute {name}. It has another type than the code expects, the attribute is
    set only with another setting, or the class is from another version.
  fix: Search the source of that class for the name.
  errors:
    - "AttributeError: '{type}' object has no attribute '{name}'"
    - "AttributeError: type object '{type}' has no attribute '{name}'"

value-is-none:
  kind: general
  summary: A value in the line above is None. Often a file was not read, or a setting or a field is missing.
  fix: Find where that value comes from. `detcheck CONFIG` checks the settings and the annotations.
  errors:
    - "AttributeError: 'NoneType' object has no attribute"
    - "TypeError: ...NoneType"
    - "TypeError: 'NoneType' object is not subscriptable"
    - "TypeError: 'NoneType' object is not callable"

wrong-use-of-object:
  kind: general
  summary: The line above uses an object of the class {type} in a way that this class does not support.
  fix: Check which variable the line should use. Often a model or a function is used in place of its result.
  errors:
    - "TypeError: '{type}' object is not subscriptable"
    - "TypeError: '{type}' object is not callable"

missing-item:
  kind: general
  summary: The line above takes an item from a list that is empty or too short. Often an image has no objects.
  fix: Print the list, and handle the case in which it is empty.
  errors:
    - "IndexError: list index out of range"

value-count:
  kind: general
  summary: >-
    The line above expects {count} values, and gets another number. A line of a file or an array has another format, or
    a function is from another version.
  fix: Print the value on the right side of the assignment.
  errors:
    - values to unpack (expected {count},
    - values to unpack (expected {count})

failed-assertion:
  kind: general
  summary: The code requires the condition in the line above, and it is false.
  fix: Print the values in that condition. `detcheck CONFIG` checks the settings and the annotations.
  errors:
    - [AssertionError, "<at>...: assert"]

not-implemented:
  kind: general
  summary: This version of the code does not support the case that reached the line above.
  fix: Read the conditions above that line. Change the setting that they test, or use a newer version.
  errors:
    - [NotImplementedError, "<at>...: raise NotImplementedError"]

different-shapes:
  kind: general
  summary: Two arrays or tensors in the line above have shapes that do not fit each other.
  fix: Compare the sizes in the message with your number of classes, your image size and your number of channels.
  errors:
    - must match the size of tensor
    - could not be broadcast together
    - could not broadcast input array
    - Sizes of tensors must match
    - is invalid for input of size
    - cannot reshape array of size
    - shapes cannot be multiplied
    - Broadcast dimension mismatch
    - Incompatible shapes
    - Dimensions must be equal
