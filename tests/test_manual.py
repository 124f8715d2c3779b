"""The manual's commands, and the data pages' recipes and Python, run as written, on small stand-ins for their files."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest

import lutsmith
from tests.circuits import saved
from tests.networks import random_network

DOCS = Path(__file__).parents[1] / "docs"
PAGES = {"tables": "adult.csv", "data": "adult.csv", "report-page": None, "importing": None, "images": "pictures"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(18, 80, 200), "education_years": rng.integers(8, 14, 200)})
    frame = frame.assign(sex=rng.choice(["Female", "Male"], 200), race=rng.choice(["a", "b"], 200))
    frame.assign(income=np.where(frame.age > 50, ">50K", "<=50K")).to_csv("adult.csv", index=False)
    np.savez("network.npz", input_bits=1, thresholds=[[1]], wiring0=[[0, 0]] * 2, tables0=np.eye(2, 4), classes=2)
    for name, brightest in (("cat", 100), ("dog", 256)):
        Path("pictures", name).mkdir(parents=True)
        for index in range(8):
            PIL.Image.fromarray(rng.integers(0, brightest, (6, 6, 3), np.uint8)).save(f"pictures/{name}/{index}.png")


@pytest.mark.parametrize("page", PAGES)
def test_a_page(cli, page):
    blocks = re.findall(r"(?s)```(sh|toml|python)\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8"))
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(text, {})
            continue
        if language == "toml":
            Path("recipe.toml").write_text(text)
            target = "--target income" if PAGES[page] == "adult.csv" else ""
            text = f"lutsmith train {PAGES[page]} {target} --recipe recipe.toml --epochs 2 -o other.safetensors"
        for line in text.splitlines():
            command, _, redirected = line.partition(" > ")
            outcome = cli(*shlex.split(command)[1:])
            assert outcome.status == 0, (line, outcome.err)
            Path(redirected or "output.txt").write_text(outcome.out, "utf-8")


# These need a download, a board, a display, a long run, or a file that only the reader has.
NOT_RUN = re.compile(r"mnist|--port|mine\.lpf|--video|control train|hopper\.safetensors|swing-up|-[48]5f|DATA")


@pytest.mark.parametrize("page", ["../README", "circuit", "export", "simulation", "aiger", "proofs", "closed-loop"])
def test_the_commands_of_a_page(cli, page, tmp_path):
    saved(random_network(features=64, sizes=(8, 6), classes=2), tmp_path)
    lutsmith.train_model("adult.csv", "adult.safetensors", target="income", epochs=2)
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8"))
    lines = re.findall(r"(?m)^lutsmith (.*)", "".join(blocks))
    commands = [shlex.split(line, comments=True) for line in lines if not NOT_RUN.search(line)]
    assert commands
    for words in commands:
        outcome = cli(*words)
        assert outcome.status in ((0, 1) if "verify" in words else (0,)), (words, outcome.err)
        assert "error:" not in outcome.err
