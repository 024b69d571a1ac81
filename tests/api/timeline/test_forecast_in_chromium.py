"""The page of a what-if study, in a real browser."""

from greenroom import Agent
from greenroom.simulation import Distribution, ModelProfile, ScriptedModel, WhatIf
from greenroom.workflows import Spawn, Workflow

HOSTILE = '<img src=x onerror="alert(1)">'


def test_it_draws_its_charts_and_its_graph_and_text_stays_text(show):
    writer = Agent(ScriptedModel(["Written."]), name="writer")
    nodes = [Spawn("draft", writer), Spawn("polish", writer, "{draft}")]
    models = {"scripted": ModelProfile(latency=Distribution.exponential(1), max_concurrency=2)}
    study = WhatIf(Workflow("desk", nodes), "Go.", rate=0.3, models=models)
    page = show(study.versus(HOSTILE, rate=0.6).run(arrivals=40).to_html())
    assert HOSTILE in page.inner_text("body") and page.locator("img").count() == 0
    drawn = page.locator("svg text").all_text_contents()
    assert any("polish" in text for text in drawn)
    assert all(chart.bounding_box()["width"] > 0 for chart in page.locator("svg").all())
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
