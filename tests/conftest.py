import shutil
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from detcheck.environment import locales  # noqa: E402
from tests.support.project import Project  # noqa: E402

pytest_plugins = ["tests.support.snapshots", "tests.support.symbolic_links"]

REPOSITORY = Path(__file__).parents[1]
UTF8_CODE_PAGE = 65001

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path, monkeypatch, capsys, snapshots):
    shutil.copytree(REPOSITORY / "sample_configs", tmp_path / "work" / "sample_configs")
    monkeypatch.chdir(tmp_path / "work")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.setenv("DETCHECK_CACHE_DIR", str(tmp_path / "cache"))
    for variable in (
        "FORCE_COLOR",
        "DETECTRON2_DATASETS",
        "CONDA_PREFIX",
        "VIRTUAL_ENV",
        "YOLO_CONFIG_DIR",
        "XDG_CONFIG_HOME",
    ):
        monkeypatch.delenv(variable, raising=False)
    for variable in ("LC_ALL", "LC_CTYPE", "LANG", "PYTHONUTF8"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(locales, "windows_code_page", lambda: UTF8_CODE_PAGE)
    made = Project(capsys, snapshots)
    made.write(made.bases / "polygons.yml", "TrainDataset: {data_fields: [image, gt_bbox, gt_class, gt_poly]}")
    return made
