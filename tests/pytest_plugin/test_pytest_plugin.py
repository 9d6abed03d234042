import shutil
from pathlib import Path

import pytest

from tests.support.environments import write_environment

REPOSITORY = Path(__file__).parents[2]
SAMPLES = "sample_configs/paddle"


@pytest.fixture
def repository(pytester):
    shutil.copytree(REPOSITORY / "sample_configs/data", pytester.path / "sample_configs/data")
    shutil.copytree(REPOSITORY / SAMPLES, pytester.path / SAMPLES)
    pytester.mkdir("configs")
    valid = f"_BASE_: [../{SAMPLES}/valid.yml]\n"
    texts = {"valid": valid, "bad": f"{valid}num_classes: 1", "typo": f"{valid}epoh: 9", "fragment": "epoch: 3"}
    pytester.makefile(".yml", **{f"configs/{name}": text for name, text in texts.items()})
    pytester.makeini("[pytest]\ntestpaths = tests")
    pytester.makepyfile(**{"tests/test_own": "def test_own(): assert True"})
    return pytester


def test_the_fixture_fails_with_the_report_from_any_folder(repository, monkeypatch):
    test = repository.makepyfile("""
        def test_valid(detcheck):
            assert detcheck.assert_clean("configs/valid.yml").datasets == 2

        def test_report(detcheck):
            assert [finding.rule for finding in detcheck.check("configs/bad.yml").errors] == ["too-few-classes"]

        def test_too_few_classes(detcheck):
            detcheck.assert_clean("configs/valid.yml", overrides=["num_classes=1"])
    """)
    monkeypatch.chdir(repository.mkdir("elsewhere"))
    result = repository.runpytest_subprocess(test)
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["error[[]too-few-classes[]]: num_classes is 1*", "*fix: set num_classes: 4"])


def test_the_fixture_takes_the_training_environment_from_any_folder(repository, monkeypatch):
    write_environment("env", paddlepaddle="2.6.2")
    test = repository.makepyfile("""
        import pytest

        @pytest.mark.parametrize("python", ["env", "env/bin/python", "~/env"])
        def test_environment(detcheck, python):
            assert "paddle 2.6.2" in detcheck.check("configs/valid.yml", python=python, data=False).to_text()
    """)
    monkeypatch.chdir(repository.mkdir("elsewhere"))
    repository.runpytest_subprocess(test).assert_outcomes(passed=3)


@pytest.mark.parametrize("workers", [[], ["-n", "2"]])
def test_each_config_is_a_test_and_warnings_reach_the_summary(repository, workers):
    result = repository.runpytest_subprocess("--detcheck", "configs", *workers)
    result.assert_outcomes(passed=2, failed=1, skipped=1, warnings=1)
    result.stdout.fnmatch_lines(
        ["*--> configs?bad.yml:2:14", "*typo.yml:2: CheckWarning: ?unread-key? *epoh*", "FAILED*bad.yml::*"]
    )


@pytest.mark.parametrize(
    ("arguments", "passed", "failed", "skipped"),
    [
        ("", 3, 1, 1),
        ("-n 2", 3, 1, 1),
        ("tests", 1, 0, 0),
        ("configs/bad.yml::detcheck", 0, 1, 0),
        ("-m detcheck --detcheck-strict", 1, 2, 1),
        ("-k bad --detcheck-no-data", 1, 0, 0),
    ],
)
def test_the_ini_setting_adds_the_configs(repository, arguments, passed, failed, skipped):
    repository.makeini("[pytest]\ntestpaths = tests\ndetcheck_configs = configs")
    repository.runpytest_subprocess(*arguments.split()).assert_outcomes(passed=passed, failed=failed, skipped=skipped)


def test_the_projects_settings_apply(repository):
    repository.makefile(".toml", detcheck='configs = ["configs"]\nignore = ["too-few-classes"]')
    repository.runpytest_subprocess("--detcheck").assert_outcomes(passed=4, skipped=1)


def test_a_missing_path_is_a_usage_error(repository):
    result = repository.runpytest_subprocess("-o", "detcheck_configs=confgs")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*confgs, which does not exist"])


def test_a_script_is_never_imported(repository):
    repository.makepyfile(train="open('ran', 'w').close()")
    repository.runpytest_subprocess("--detcheck", "train.py").assert_outcomes(failed=1)
    assert not (repository.path / "ran").exists()


def test_a_dataset_is_read_once_and_again_when_it_changes(repository):
    test = repository.makepyfile("""
        from pathlib import Path

        def check(detcheck, config):
            labels = []
            report = detcheck.check(f"configs/{config}.yml", progress=lambda label, *_: labels.append(label))
            was_read = any("train.json" in label and "images" not in label for label in labels)
            return was_read, [finding.rule for finding in report.findings]

        def test_first(detcheck):
            assert check(detcheck, "valid") == (True, [])

        def test_second(detcheck):
            assert check(detcheck, "bad") == (False, ["too-few-classes"])

        def test_after_a_change(detcheck):
            Path("sample_configs/data/images/1.png").write_bytes(b"")
            assert check(detcheck, "valid") == (False, ["unreadable-image"])
            Path("sample_configs/data/coco/train.json").write_text("{")
            assert check(detcheck, "valid")[1] == ["unreadable-annotations"]
    """)
    repository.runpytest_subprocess(test).assert_outcomes(passed=3)


def test_a_run_that_does_not_use_it_loads_only_the_hooks(repository):
    test = repository.makepyfile("""
        import sys

        def test_modules():
            loaded = {name for name in sys.modules if "detcheck" in name}
            assert loaded == {"detcheck", "detcheck.version", "detcheck.pytest_plugin"}
    """)
    repository.runpytest_subprocess(test).assert_outcomes(passed=1)


def test_pytest_rewrites_the_asserts_of_the_tests_and_not_of_detcheck(repository):
    test = repository.makepyfile("""
        import sys
        from importlib.machinery import SourceFileLoader

        def test_loaders(detcheck):
            assert isinstance(sys.modules["detcheck.app.check"].__loader__, SourceFileLoader)
            assert not isinstance(__loader__, SourceFileLoader)
    """)
    repository.runpytest_subprocess(test).assert_outcomes(passed=1)


def test_paths_without_a_config_do_not_pass(repository):
    assert repository.runpytest_subprocess("--detcheck", "tests").ret == pytest.ExitCode.USAGE_ERROR


@pytest.mark.parametrize("workers", [[], ["-n", "2"]])
def test_the_summary_says_how_much_was_checked(repository, workers):
    shutil.copytree(REPOSITORY / "sample_configs/detectron2", repository.path / "d2")
    test = repository.makepyfile('def test_it(detcheck): detcheck.assert_clean("d2/valid.yaml")')
    result = repository.runpytest_subprocess("--detcheck", "configs/valid.yml", test, *workers)
    result.assert_outcomes(passed=2, warnings=1)
    result.stdout.fnmatch_lines(["*CheckWarning: ?incomplete-check?*"])
    result.stdout.fnmatch_lines(
        [
            "checks that ran: config; ran in part: classes (fully in 1 of 2)*",
            "4 of 5 checks ran in part in 2 configs",
            "incomplete: d2?valid.yaml",
        ]
    )


@pytest.mark.parametrize(("options", "failed"), [([], 1), (["--detcheck-no-strict"], 0)])
def test_strict_comes_from_the_settings(repository, options, failed):
    repository.makefile(".toml", detcheck="strict = true")
    result = repository.runpytest_subprocess("--detcheck", "configs/typo.yml", *options)
    result.assert_outcomes(passed=1 - failed, failed=failed)


@pytest.mark.parametrize("paths", [[], ["configs"]])
def test_excluded_files_get_no_test_and_unreadable_ones_a_skipped_test(repository, paths):
    repository.makefile(".toml", detcheck='configs = ["configs"]\nexclude = ["bad.yml", "fragment.yml"]')
    repository.makefile(".yml", **{"configs/half": "architecture: YOLOv3\nepoch: 3"})
    result = repository.runpytest_subprocess("--detcheck", "-m", "detcheck", "-rs", *paths)
    result.assert_outcomes(passed=2, skipped=1)
    result.stdout.fnmatch_lines(["SKIPPED*half.yml*not checked: *fragment*"])


def test_a_check_leaves_pytests_process_as_it_was(repository):
    test = repository.makepyfile("""
        import gc
        import sys

        def state():
            return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), list(sys.meta_path)

        def test_state(request):
            before = state()
            during = []
            detcheck = request.getfixturevalue("detcheck")
            detcheck.check("configs/valid.yml", progress=lambda *_: during.append(list(sys.meta_path)))
            assert during
            assert all(found == sys.meta_path for found in during)
            assert state() == before
    """)
    repository.runpytest_subprocess(test).assert_outcomes(passed=1)
