"""What a smoke test runs for a training command."""

import os

import pytest

from detcheck.core.launch import Launch
from detcheck.frameworks.common.probe.messages import Entry
from detcheck.frameworks.common.smoke import entry_of


@pytest.mark.parametrize(
    "command",
    [
        "nohup python train.py --eval > log.txt 2>&1 &",
        "python train.py --eval 2>&1 | tee log.txt",
        "python train.py --eval && python export.py",
        "srun -m cyclic python -m torch.distributed.run train.py --eval",
    ],
)
def test_the_script_gets_only_its_own_arguments(command):
    assert entry_of(Launch(command=command.split())) == Entry(os.path.abspath("train.py"), arguments=["--eval"])


def test_a_module():
    assert entry_of(Launch(command=["python3", "-u", "-m", "tools.train"])) == Entry(module="tools.train")
