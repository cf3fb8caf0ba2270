import pytest
from playwright.sync_api import expect

from nightcal.report import attention, page
from tests.report.browser import chromium, drawn_charts, opened
from tests.report.warehouses import HTML, NAMES
from tests.support.lake import NIGHT


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def plotted(tab, section, chart):
    """The traces of a version's chart that have a name, as the chart library holds them."""
    traces = tab.locator(".version", has=tab.locator("h2", has_text=section)).locator(f"[data-chart={chart}]")
    return traces.evaluate(
        "chart => chart.data.map(({name, x, y, customdata}) => ({name, x, y, customdata}))"
    )


def test_every_chart_is_drawn_offline_from_the_published_figures(desk, browser, tmp_path, capsys):
    assert desk.command(capsys, "report", "--out", tmp_path / "report.html")[0] == 0
    which = {"schema_id": "ticket_triage", "schema_version": 2, "question_type": "choice"}
    with opened(browser, tmp_path / "report.html") as tab:
        ready = desk.rows("metrics", night=NIGHT, slice_key="all", ready=True)
        assert drawn_charts(tab) == 3 * sum(row["question_type"] != "all" for row in ready) == 18

        said = [item.sentence for items in attention.by_kind(desk.findings()).values() for item in items]
        assert tab.locator("#attention li").all_inner_texts() == said
        expect(tab.locator("#attention li").last).to_be_in_viewport()

        curves = {trace["name"]: trace for trace in plotted(tab, "ticket_triage v2", "reliability")}
        for name, curve in (("Current", "current"), ("Proposed", "fitted")):
            bins = sorted(
                desk.rows("calibration_curves", night=NIGHT, **which, curve=curve), key=lambda r: r["bin"]
            )
            assert curves[name]["y"] == pytest.approx([row["accuracy"] for row in bins if row["n"]], abs=1e-4)
        nights = sorted(desk.rows("metrics", **which, slice_key="all"), key=lambda row: row["night"])
        ece = plotted(tab, "ticket_triage v2", "history")[0]
        assert ece["x"] == [str(row["night"]) for row in nights]
        assert ece["y"] == pytest.approx([row["ece"] for row in nights], abs=1e-4)
        marks = [trace["customdata"] for trace in plotted(tab, "reply_judge", "risk") if not trace["name"]]
        which = {"night": NIGHT, "schema_id": "reply_judge", "question_type": "noul", "scale": "proposed"}
        [certified] = desk.rows("thresholds", **which, target_error=0.05)
        assert [0.8] in marks
        assert any(certified["threshold"] in (mark or []) for mark in marks)


def test_names_come_out_as_text_and_a_phone_needs_no_sideways_scrolling(awkward, browser, tmp_path):
    with opened(browser, awkward.report(tmp_path / "report.html"), width=375) as tab:
        assert drawn_charts(tab) > 0
        text = tab.locator("main").inner_text()
        for name in NAMES:
            assert f"{name} v1\n" in text
            assert f"<b>team</b> = {name}" in text
            expect(tab.get_by_role("cell", name=name, exact=True)).to_have_count(1)  # the judge's question
        assert r"a\x1b[2Jb\x9bc\u202ed\ne v1" in text
        assert (
            HTML[:30] in tab.locator("#attention .kind").first.inner_text()
        )  # a label, in a check's message
        assert (tab.locator("img").count(), tab.title()) == (0, f"Calibration: {NIGHT}")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375


def test_many_versions_are_filtered_and_shown_one_at_a_time(desk, browser, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "SHOWN_AT_ONCE", 3)
    with opened(browser, desk.report(tmp_path / "report.html")) as tab:
        expect(tab.locator(".version:visible")).to_have_count(0)
        tab.get_by_role("searchbox").fill("Refund")
        tab.locator("#overview a:visible").click()
        expect(tab.locator(".version:visible h2")).to_have_text("refund_review v1")
        assert drawn_charts(tab) == 6
        tab.locator("#attention a", has_text="customer_mood").click()
        expect(tab.locator(".version:visible .stressed")).to_contain_text("language = tr")
        assert drawn_charts(tab) == 3


def test_a_night_without_decisions_still_gets_a_report(desk_copy, capsys, tmp_path):
    assert desk_copy.command(capsys, "run", "--night", "2026-06-01")[0] == 3
    assert "Blocked" in desk_copy.command(capsys, "show")[1]
    assert "no_decisions" in desk_copy.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_title_stands_in_for_a_lone_night(awkward, tmp_path):
    with awkward.store() as store:
        page.write(store, None, awkward.config.window_days, tmp_path / "file.html", title="<i>.csv")
    html = (tmp_path / "file.html").read_text(encoding="utf-8")
    assert "<h1>&lt;i&gt;.csv</h1>" in html
    assert 'data-chart="risk"' in html and 'data-chart="history"' not in html


def test_names_stay_text_in_a_version_that_is_unpacked(awkward, browser, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "SHOWN_AT_ONCE", 3)
    with opened(browser, awkward.report(tmp_path / "report.html")) as tab:
        tab.locator("#overview a", has_text=HTML).click()
        assert drawn_charts(tab) == 3
        expect(tab.locator(".version:visible h2")).to_have_text(f"{HTML} v1")
        assert (tab.locator("img").count(), tab.title()) == (0, f"Calibration: {NIGHT}")
