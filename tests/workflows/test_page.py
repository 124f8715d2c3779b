import csv
import io
import os
import shutil
import subprocess

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import lutsmith
from lutsmith.fpga.power import Power
from lutsmith.fpga.routing import Step
from lutsmith.model import ClassHead, Encoder, Feature, Layer, Network, save
from lutsmith.workflows import page
from lutsmith.workflows.report import Report
from tests.networks import random_network

COLUMN, CLASS = "</td><script>document.title='ran'</script>", '="a|b"\n<img src=x>*/'
HISTORY = [{"epoch": n, "loss": 1 / n, "train_accuracy": 1 - 1 / n, "validation_accuracy": 0.5} for n in (1, 2, 3)]
LAYER = Layer([[0, 1], [0, 1]], [[1, 0, 1, 0], [0, 1, 0, 1]])
NETWORK = Network(Encoder([Feature(COLUMN, 4, (5, 9))]), [LAYER], ClassHead(("plain", CLASS)))
SECTIONS = ["Learning curve", "Confusion matrix", "Accuracy against confidence", "Features and thresholds in use"]
SECTIONS += ["Area by part", "Critical path", "Power", "Proofs", "Made by"]


@pytest.fixture
def written(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(NETWORK.with_notes(history=HISTORY, target="y"), "=model")
    pd.DataFrame({COLUMN: [1, 4, 5, 12], "y": ["plain", CLASS, CLASS, CLASS]}).to_csv("t.csv", index=False)
    (tmp_path / "p.json").write_text(cli("verify", "robust", "=model", "--steps", 1, "--confidence", 1, "--json").out)
    outcome = cli(
        "report", "=model", "--device", "xc7", "--data", "t.csv", "--proof", "p.json", "-o", "r.html", "--json"
    )
    assert outcome.json["routed"] is False
    return tmp_path / "r.html"


def check(html):
    soup = BeautifulSoup(html, "html.parser")
    cells = [cell.text for cell in soup.select("td, th")]
    assert [heading.text for heading in soup.select("h2")] == SECTIONS
    assert soup.title.text == "=model: lutsmith report"
    assert not soup.select("script, img, link, iframe, [src], [href]")
    assert COLUMN in cells and CLASS in cells and "refuted" in cells
    assert [cell.text for cell in soup.select(".matrix td")] == ["1", "0", "1", "2"]
    assert soup.select_one(".tiles strong").text == "75.00%"
    assert len(soup.select("svg polyline")) == 5


def test_the_page_is_whole_and_names_stay_text(written):
    check(written.read_text("utf-8"))


def test_the_page_in_chromium(written, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    offline = (
        "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
    )
    flags = [*offline.split(), "host-resolver-rules=MAP * ~NOTFOUND", f"user-data-dir={tmp_path / 'browser'}"]
    flags += ["no-sandbox"] * (os.geteuid() == 0)
    command = [browser, "--headless", *(f"--{flag}" for flag in flags), "--dump-dom", written.as_uri()]
    check(subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout)


def test_timing_power_and_a_fault_are_shown():
    figures = vars(lutsmith.report(NETWORK, device="xc7")) | dict.fromkeys(["surrounding_luts", "surrounding_ffs"], 3)
    figures |= {"routed": True, "fmax_mhz": 80, "latency_ns": 12.5, "power_mw": 10, "energy_nj": 0.125, "fault": "late"}
    figures |= {
        "power": Power(80, "4 rows", 4, 3, 2, 1, {}),
        "critical_path": (Step("logic", "n", 2), Step("routing", "w", 3)),
    }
    text = " ".join(BeautifulSoup(page.render([page.Subject("m", Report(**figures))]), "html.parser").text.split())
    for part in ("Failed: late", "80.0 MHz", "5.00 ns: logic 2.00, routing 3.00", "10.0 mW", "an estimate"):
        assert part in text


def test_several_models_as_csv_markdown_and_a_page(cli, written, tmp_path):
    save(random_network(), "a|b")
    outputs = [word for suffix in ("csv", "md", "html") for word in ("-o", f"both.{suffix}")]
    result = cli("report", "=model", "a|b", "--device", "xc7", *outputs, "--json").json
    luts = lutsmith.report("a|b", device="xc7").luts
    rows = list(csv.DictReader(io.StringIO((tmp_path / "both.csv").read_text())))
    assert ([row["model"] for row in rows], rows[1]["luts"]) == (["'=model", "a|b"], str(luts))
    assert result["models"][1]["luts"] == luts
    assert f"| a\\|b | 36 |  |  | xc7 | {luts} |" in (tmp_path / "both.md").read_text()
    assert (tmp_path / "both.html").read_text("utf-8").count("<h1>") == 3


def test_bad_outputs_and_foreign_proofs(refused, written):
    save(random_network(), "other")
    assert "another model" in refused("report", "other", "--proof", "p.json", "-o", "o.html")
    assert "not the output" in refused("report", "other", "--proof", "t.csv", "-o", "o.html")
    assert ".html, .csv, .md" in refused("report", "other", "-o", "o.pdf")
    assert "is an input" in refused("report", "=model", "--data", "t.csv", "-o", "t.csv")
