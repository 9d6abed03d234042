"""Files that are huge, endless or of the wrong kind."""

import os

import pytest
from tfod_setup import Setup, example, wire


@pytest.mark.parametrize(
    ("content", "words"),
    [("#" * 2_000_001, "limit of 2,000,000 bytes"), ("a" + ". 'a'.b" * 40 + " = 1", "limit of 64 levels")],
    ids=["size", "depth"],
)
def test_settings_past_a_limit(project, content, words):
    status, _, error = project.run(project.config(), "--settings", project.write("mine.toml", content))
    assert status == 2
    assert words in error


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_settings_in_a_pipe_are_not_waited_for(project):
    os.mkfifo("mine.toml")
    assert "mine.toml is not a file" in project.run(project.config(), "--settings", "mine.toml")[2]


def test_the_last_of_a_repeated_feature_wins(project):
    setup = Setup(project)
    mistyped, sound = (wire.record(one)[12:-4] for one in ({"image/height": [0.5]}, example(9, [1])))
    setup.train.append(mistyped + sound)
    setup.expect("")
    setup.train.append(sound + mistyped)
    setup.expect("error invalid-record")
