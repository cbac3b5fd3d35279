"""Runs the manual's examples, a page at a time and in order, and follows its links.

A block with a `title` is saved under that name. A `toml` block is a configuration or a part of one, and
`sh` and `python` blocks run as they stand. `console` blocks need a terminal or services of their own.
"""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from softsense.agent.setup import Setup
from support.data import DATA, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("plugins/*/*/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
RUNNABLE = ("sh", "python", "toml")
MODELS = ("slagging", "ignition", "heating_value", "coal_elements")
DEFAULTS = {
    "mqtt": '[mqtt]\nurl = "mqtt://127.0.0.1:1"\n',
    "source": '[[source]]\ntopic = "in"\n',
    "model": "".join(f'[[model]]\nplugin = "{name}"\n' for name in MODELS)
    + '[[model]]\nplugin = "boiler_efficiency"\nsettings.o2_basis = "dry"\n'
    + '[[model]]\nplugin = "water_cut"\nsettings = { rw = 0.02, oil_viscosity = 1, water_viscosity = 1 }\n',
}


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [p for p in PAGES if any(b[0] in RUNNABLE for b in blocks(p))], ids=name_of)
def test_the_examples_work(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("SOFTSENSE_DATA", str(DATA))
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    for language, title, code in blocks(page):
        if title:
            (tmp_path / title).parent.mkdir(exist_ok=True)
            (tmp_path / title).write_text(code, encoding="utf-8")
        elif "SOFTSENSE_DATA" in code and not DATA.exists():
            pytest.skip(f"The public data sets are not in {DATA}")
        elif language == "toml":
            for variable in re.findall(r"\$\{(\w+)\}", code):
                monkeypatch.setenv(variable, "a-value-from-the-environment")
            rest = "".join(text for table, text in DEFAULTS.items() if table not in tomllib.loads(code))
            (tmp_path / "example.toml").write_text(code + rest, encoding="utf-8")
            Setup(tmp_path / "example.toml")
        elif language in RUNNABLE:
            command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor
