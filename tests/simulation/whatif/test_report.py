"""The tables, the JSON and the page."""

import json
import re
from html.parser import HTMLParser

import pytest

from greenroom import Agent, Prices
from greenroom.simulation import ModelProfile, ScriptedModel, WhatIf
from greenroom.workflows import Spawn, Workflow

MARKUP = "<script>alert(1)</script>\x1b[2J"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


def forecast_of(model="scripted", second="faster"):
    worker = Agent(ScriptedModel(["ok"], name=model), name="worker")
    flow = Workflow("flow", [Spawn("draft", worker), Spawn("edit", worker, "{draft}")])
    prices = Prices(input=1, output=1)
    profile = ModelProfile(latency=4, input_tokens=900, output_tokens=100, prices=prices)
    study = WhatIf(flow, "Hello", rate=0.5, models={model: profile})
    changes = {model: ModelProfile(latency=1.5, max_concurrency=1)}
    return study.versus(second, models=changes).run(arrivals=20, warm_up=10)


def test_the_tables_put_configurations_side_by_side():
    text = str(forecast_of())
    rows = [re.split(r"  +", line) for line in text.splitlines()]
    assert rows[0] == ["flow: 20 arrivals after 10 to warm up, seed 0"]
    assert ["Arrivals", "30 a minute", "30 a minute"] in rows
    assert ["Within capacity", "yes", "NO"] in rows
    assert ["Cost, p95", "0.002", "0.002"] in rows
    assert ["Time, mean", "8 s"] in [row[:2] for row in rows]
    assert ["draft", "model scripted", "4 s (50%)"] in [row[:3] for row in rows]
    assert "Warning (faster): The load on model scripted is 150% of capacity." in text


def test_the_json_has_the_figures():
    first, second = json.loads(forecast_of().to_json())["configurations"]
    assert first["time"]["p95"] == pytest.approx(8)
    assert (second["name"], second["queues"][0]["load"]) == ("faster", pytest.approx(1.5))


def test_the_page_has_charts_and_a_graph_for_each_configuration():
    page = Page(forecast_of().to_html())
    assert page.tags.count("polyline") == 3 * 2
    assert {"Time", "Cost", "Runs under way", "Steps", "4 s (50%)"} <= set(page.texts)
    assert not {"script", "link", "img", "a"} & set(page.tags)


def test_names_stay_text():
    forecast = forecast_of(MARKUP, MARKUP)
    page = Page(forecast.to_html())
    assert "script" not in page.tags
    assert "<script>alert(1)</script>\\u001b[2J" in page.texts
    assert "\x1b" not in str(forecast) + forecast.to_json() + forecast.to_html()


def test_a_study_in_which_nothing_takes_time_can_be_shown():
    forecast = WhatIf(Agent(ScriptedModel(["ok"])), "Hello", rate=1).run(arrivals=1)
    assert re.search(r"Time, p99 +0 s", str(forecast))
    assert "0 s" in Page(forecast.to_html()).texts
