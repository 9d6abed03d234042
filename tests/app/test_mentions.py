"""The text search for the files that may include another one."""

import pytest

from detcheck.app.mentions import Mentions


@pytest.mark.parametrize("others", [0, 100])  # many names are looked up in an index
@pytest.mark.parametrize(
    ("path", "text", "is_found"),
    [
        ("a/base-1.yml", "_BASE_: [../a/base-1.yml]", True),
        ("基础.yml", "_BASE_: 基础.yml", True),
        ("k=2 r50.yaml", 'name = "k=2 r50"', True),
        ("y.yml", "_BASE_: y.yml", True),
        ("base.yml", "_BASE_: database.yml  # the base of all", False),
        ("pkg/model.py", "from .model import head", True),
        ("pkg/model.py", "from pkg import (  # two (of three)\n    head,\n    model,\n)", True),
        ("pkg/model.py", "from pkg import head, \\\n    model", True),
        ("pkg/model.py", "import os\nmodel = 1", False),
        ("pkg/模型.py", "from .模型 import head", True),
        ("pkg/modèle.py", "from pkg import head, modèle", True),
        ("pkg/模型.py", "from .旧模型 import head", False),
        ("pkg/__init__.py", "import pkg", True),
        ("pkg/__init__.py", "def __init__(self): ...", False),
    ],
)
def test_where_a_name_counts(project, others, path, text, is_found):
    mentions = Mentions([project.write("user.py", text)])
    assert not list(mentions.new_files_mentioning(f"other{number}.yml" for number in range(others)))
    assert list(mentions.new_files_mentioning([path])) == (["user.py"] if is_found else [])
