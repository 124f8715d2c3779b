"""The manual's links lead somewhere, and its command lines use commands and options that exist."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
each_page = pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.stem)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_command_lines(cli, page):
    for line in re.findall(r"(?m)^lutsmith (.*)", "".join(re.findall(r"(?s)```sh\n(.*?)```", page.read_text("utf-8")))):
        words = shlex.split(line.rstrip("\\"), comments=True)
        usage = cli(*words[: 2 if words[0] in ("control", "verify") else 1], "--help")
        assert usage.status == 0, line
        assert {word for word in words if word.startswith("--")} <= set(re.findall(r"--[\w-]+", usage.out)), line
