"""The page at work in headless Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest

from tests.report.studies import MARKUP, STUDIES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed (Debian: chromium)"),
]

FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-background-networking",
    "--disable-component-update",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--window-size=1300,900",
    "--virtual-time-budget=60000",
]
WATCH = """<script>
const problems = [];
addEventListener("error", (event) => problems.push(event.message));
addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
console.error = (error) => problems.push(String(error));
</script>"""
PROBE = """<script>
const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
const pause = () => new Promise((resolve) => setTimeout(resolve, 200));
async function mouse(name, ...types) {
  const plot = document.getElementById("front");
  const trace = plot.data.findIndex((trace) => trace.name === name);
  const point = plot.querySelectorAll(".scatterlayer .trace")[trace].querySelector(".point");
  const box = point.getBoundingClientRect();
  const at = { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2, bubbles: true };
  for (const type of types) {
    plot.querySelector(".nsewdrag").dispatchEvent(new MouseEvent(type, at));
    await pause();
  }
}
function sorted(column) {
  table.tHead.rows[0].cells[column].querySelector("button").click();
  return texts(`#trials td:nth-child(${column + 1})`);
}
drawn.then(async () => {
  const found = await (async () => { STEPS })().catch((error) => ({ error: error.stack }));
  const blank = Object.keys(figures).filter((name) => !document.querySelector(`#${name} .main-svg`));
  document.documentElement.textContent = "FOUND" + JSON.stringify({ problems, blank, ...found }) + "END";
});
</script>"""


@pytest.fixture
def visit(tmp_path):
    """Open a study's report, run steps in it once it is drawn, and return what they return."""

    def run(study, steps):
        path = study.report(tmp_path / "report.html")
        page = path.read_text(encoding="utf-8").replace("<body>", "<body>" + WATCH, 1)
        path.write_text(page + PROBE.replace("STEPS", steps), encoding="utf-8")
        command = [CHROMIUM, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", path.as_uri()]
        dump = subprocess.run(command, capture_output=True, check=True, timeout=300, encoding="utf-8").stdout
        found = json.loads(html.unescape(re.search("FOUND({.*})END", dump, re.DOTALL)[1]))
        assert (found.pop("problems"), found.pop("blank"), found.get("error")) == ([], [], None)
        return found

    return run


def test_hovering_clicking_and_sorting(visit):
    study = STUDIES["three"]()
    found = visit(
        study,
        """
        await mouse("Dominated", "mousemove");
        const hover = texts(".hovertext .line");
        await mouse("Dominated", "mousemove", "mousedown", "mouseup");
        const held = texts("#card h2, #card .setting dd");
        card.querySelector("button").click();
        return { hover, held, back: texts("#card h2"), up: sorted(2), down: sorted(2),
                 webgl: [...document.querySelectorAll(".no-webgl")].every((node) => !node.offsetParent) };
        """,
    )
    trial = study.trials[int(re.fullmatch(r"Trial (\d+) · dominated", found["hover"][0])[1])]
    assert f"width: {trial.params['width']}" in found["hover"]
    assert found["held"][:3] == [
        f"Trial {trial.number}",
        f"{trial.params['lr']:.6g}",
        str(trial.params["width"]),
    ]
    assert found["back"] == [f"Trial {study.best().number}"]
    latencies = sorted(trial.metrics["latency"] for trial in study.trials if trial.state == "complete")
    assert found["up"] == [f"{value:.6g}" for value in latencies] + [""] * 3
    assert found["down"] == [f"{value:.6g}" for value in reversed(latencies)] + [""] * 3
    assert found["webgl"]


def test_markup_stays_text_in_labels_hovers_and_the_card(visit):
    found = visit(
        STUDIES["awkward"](),
        """
        await mouse("Dominated", "mousemove");
        const hover = texts(".hovertext .line");
        await mouse("Dominated", "mousemove", "mousedown", "mouseup");
        return { hover, injected: window.injected ?? document.images.length, names: texts("#card dt"),
                 title: texts("#front .xtitle")[0], parallel: texts("#parallel text"), sorted: sorted(2) };
        """,
    )
    assert found["injected"] == 0
    assert found["title"].startswith(f"loss{MARKUP[:40]}")
    assert found["hover"][1].startswith(f"loss{MARKUP[:40]}")
    assert f"x{MARKUP}" in found["names"]
    assert {"<i>b", "0", "False", "0.0", "None", "'0'", "∞"} <= set(found["parallel"])
    values = [text for text in found["sorted"] if text]
    assert (values[0], values[-1]) == ("-∞", "∞")


def test_a_study_with_no_complete_trial(visit):
    found = visit(STUDIES["hopeless"](), """return { said: texts(".annotation-text, summary") };""")
    assert found["said"] == ["No trial is complete yet.", "1 ×RuntimeError: out of memory"]
