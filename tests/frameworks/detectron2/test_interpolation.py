"""References in a LazyConfig, compared with omegaconf."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from detcheck.config.nodes import tree
from detcheck.core.place import Place
from detcheck.frameworks.detectron2.config.lazy.interpolation import Interpolator

VALUES = {
    "number": 1.5,
    "nothing": None,
    "missing": "???",
    "items": [3, {"own": "${..0}", "top": "${...number}"}],
    "section": {"name": "n${number}", "copy": "${.name}", "items": "${..items}"},
    "link": "${section}",
    "loop": "${loop}",
    "outer": {"inner": "${outer}"},
}
SCALARS = ["number", "nothing", "missing", "absent", "loop", "number.x", "items.0", "items[0]", "items.2", "items.x"]
SCALARS += ["items.1.own", "items[1][top]", "link.copy", "link.items[1].own", "[number]", "here.own", "own"]
DOTS = st.sampled_from(["", ".", "..", "..."])
WHOLE = st.builds("${{{}{}}}".format, DOTS, st.sampled_from([*SCALARS, "items", "link", "link.items"]))
PARTS = st.builds("${{{}{}}}".format, DOTS, st.sampled_from(SCALARS)) | st.sampled_from(["a", " ", "\\", "/", "}"])


def resolved(values, *route):
    node = Interpolator(tree(values, Place(""))).resolved(route)
    return "unknown" if node.tag else node.plain()


@given(WHOLE | st.lists(PARTS, min_size=1, max_size=4).map("".join))
def test_a_reference_has_the_value_that_omegaconf_gives(text):
    values = {**VALUES, "here": {"own": True, "text": text}}
    try:
        expected = OmegaConf.create(values).here.text
        if OmegaConf.is_config(expected):
            expected = OmegaConf.to_container(expected, resolve=True)
    except OmegaConfBaseException:
        expected = "unknown"
    assert resolved(values, "here", "text") == expected


@pytest.mark.parametrize("text", ["${outer}", "${oc.env:HOME}", "${a..b}", "${${number}}", "a${items}", "${number"])
def test_what_is_not_resolved(text):
    assert resolved({**VALUES, "text": text}, "text") == "unknown"


def test_many_strings_with_several_references_are_not_too_large():
    values = {"a": 1, **{f"path{number}": "${a}/${a}" for number in range(50)}}
    assert resolved(values, "path49") == "1/1"
