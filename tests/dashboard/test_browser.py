"""The dashboard at work in headless Chromium."""

import re

import pytest

import paretune as pt
from tests.dashboard.visitor import tuned
from tests.report.studies import MARKUP, STUDIES
from tests.report.test_browser import CHROMIUM

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed (Debian: chromium)"),
]

PATIENCE_MILLISECONDS = 90_000


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    flags = ["--disable-background-networking", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser, serve):
    """Open the dashboard. Afterwards it must have met no error, and asked nothing of another server."""
    page, problems = browser.new_page(), []
    page.set_default_timeout(PATIENCE_MILLISECONDS)
    page.on("pageerror", problems.append)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url)
    )

    def start(width=1366):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"http://127.0.0.1:{serve()}/")
        page.wait_for_selector("#front .point")
        return page

    yield start
    is_troubled = page.locator("#trouble").is_visible()
    page.close()
    assert (problems, is_troubled) == ([], False)


def column(page, position):
    return page.locator(f"#trials td:nth-child({position})")


def test_choosing_a_trial(storage, visit):
    study, page = tuned(storage), visit()
    card = page.locator("#card h2")
    expect(card).to_have_text(f"Trial {study.best().number}")

    slider = page.get_by_role("slider", name="latency ≤")
    slider.press("Home")
    expect(card).to_have_text(f"Trial {study.best('latency').number}")
    slider.click()
    page.select_option("[name=best]", "accuracy")
    expect(page.locator(".call code")).to_contain_text("'accuracy'")
    limit = float(page.input_value("[type=number][name='at_most.latency']"))
    expect(card).to_have_text(f"Trial {study.best('accuracy', at_most={'latency': limit}).number}")
    page.get_by_text("Reset").click()
    expect(slider).to_have_value("400")
    page.select_option("[name='+']", "at_most.memory")
    page.fill("[type=number][name='at_most.memory']", "20")
    best = study.best(at_most={"memory": 20})
    expect(card).to_have_text(f"Trial {best.number}")

    page.select_option("[name=x]", "setting.lr")
    expect(page.locator("#front .xtitle")).to_have_text("lr")
    star = page.locator("#front .scatterlayer .trace").last.locator(".point").bounding_box()
    page.mouse.move(star["x"] + star["width"] / 2, star["y"] + star["height"] / 2)
    expect(page.locator("#front .hovertext")).to_contain_text(f"Trial {best.number} · recommended")
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".heading h2")).to_have_text(re.compile(rf"^Trial {best.number}\D"))
    page.go_back()
    expect(page.locator("#front .xtitle")).to_have_text("lr")

    page.get_by_role("link", name="Trials").click()
    # The overview has such a box too, which is about to go.
    page.fill("#all-trials [name=filter]", "width < 50")
    narrow = [trial for trial in study.trials if trial.params["width"] < 50]
    expect(column(page, 1)).to_have_count(len(narrow))
    page.locator("#trials th").get_by_text("lr").click()
    expect(column(page, 1)).to_have_text(
        [str(own.number) for own in sorted(narrow, key=lambda own: own.params["lr"])]
    )


def test_typing_counts_when_another_control_is_used_at_once(storage, visit):
    tuned(storage, 20)
    page = visit()
    page.evaluate("""() => {
        for (const [name, value] of [["filter", "width < 50"], ["x", "setting.lr"]]) {
            const control = Object.assign(document.querySelector(`[name=${name}]`), { value });
            control.dispatchEvent(new Event("input", { bubbles: true }));
        }
    }""")
    page.wait_for_function("() => choices().get('filter') === 'width < 50' && choices().has('x')")


def test_the_page_follows_the_search_and_keeps_the_zoom(storage, visit):
    study, page = tuned(storage, 20), visit()
    box = page.locator("#front .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 200, steps=3)
    page.mouse.up()
    page.wait_for_function("() => front.zoomed.size === 2")
    zoom = page.evaluate("front.layout.xaxis.range")

    trial = study.ask()
    for step in (10, 20):
        trial.report({"accuracy": step / 100, "latency": 1.0}, step=step)
        expect(page.locator("#running td:nth-child(3)")).to_have_text(str(step))
    page.wait_for_function("() => curves.data?.[0].x[1] === 20")
    study.tell(trial, {"accuracy": 1.0, "latency": 0.1})
    expect(page.locator("#card h2")).to_have_text("Trial 20")
    page.wait_for_function("() => front.data.at(-1).customdata[0] === 20")
    assert page.evaluate("front.layout.xaxis.range") == zoom
    study.discard(trial)
    expect(page.locator("#card h2")).to_have_text(f"Trial {study.best().number}")
    expect(column(page, 2).first).to_have_text("Discarded")


def test_markup_stays_text_and_every_page_fits_a_phone(storage, visit):
    study = STUDIES["awkward"]()
    study.add_note(MARKUP, 9)
    for name in ("plain", MARKUP):
        study.copy(storage, name)
    (pt.Study.load(storage, MARKUP).trials[9].directory / "<img src=x>.log").write_text(MARKUP)
    page = visit(390)

    def check(selector, text):
        expect(page.locator(selector).first).to_contain_text(text)
        assert page.evaluate("[window.injected, document.images.length]") == [None, 0]
        page.wait_for_function("() => document.documentElement.scrollWidth <= 390")

    check("h1", MARKUP)
    check("#front .xtitle", MARKUP[:30])
    page.get_by_role("link", name="Compare").click()
    check("#compared .legendtext", MARKUP[:30])
    page.get_by_role("link", name="Settings").click()
    check("#effects-0 .ytitle", MARKUP[:30])
    page.get_by_role("link", name="Trials").click()
    page.get_by_role("link", name=re.compile("^Failed")).click()
    check("#errors", f"ValueError: broke{MARKUP}")
    page.get_by_role("link", name="9", exact=True).click()
    check("#error", MARKUP)
    check("#log", MARKUP)
    page.select_option("[name=study]", "plain")
    check("h1", "plain")
