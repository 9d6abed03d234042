import os

import detcheck


def test_a_folder_that_cannot_be_listed_is_not_checked(project, monkeypatch):
    project.write("configs/locked/other.yml", "")
    project.write("configs/mine.yml", "_BASE_: [../sample_configs/paddle/sound.yml]")
    scandir = os.scandir

    def refusing(path):  # a mode would not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    (skipped,) = detcheck.check("configs").skipped
    assert (skipped.config, "Permission denied" in skipped.reason) == (os.path.join("configs", "locked"), True)
