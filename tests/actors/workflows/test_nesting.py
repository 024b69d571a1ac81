"""A workflow that is a node of another."""

import pytest

from greenroom.workflows import Classify, Reduce, Spawn, Workflow
from support.agents import scripted
from support.workflows import answering, echo, run

NUMBER = answering(lambda _: "7", "number", output_type=int)
WORD = scripted("7", name="word")


@pytest.mark.parametrize(
    ("nodes", "value"),
    [
        ([Spawn("a", NUMBER)], 7),
        ([Spawn("a", WORD)], "7"),
        ([Spawn("a", NUMBER, over=["x", "y"])], [7, 7]),
        ([Spawn("a", WORD, over=[])], []),
        ([Spawn("a", NUMBER), Spawn("b", WORD)], {"a": 7, "b": "7"}),
        ([Reduce("a", lambda: {"b": None})], {"b": None}),
        ([Classify("a", scripted("Yes."), branches={"yes": [], "no": []})], "yes"),
    ],
)
async def test_it_has_the_output_that_it_has_alone(nodes, value):
    inner = Workflow("inner", nodes)
    assert (await inner.run("Go.")).output == value
    assert (await run(Spawn("nested", inner))).output == value
    assert (await run(Spawn("twice", Workflow("middle", [Spawn("nested", inner)])))).output == value


async def test_its_list_can_be_fanned_out_over():
    inner = Workflow("inner", [Spawn("a", echo(), over=["x", "y"])])
    outcome = await run(Spawn("nested", inner), Spawn("each", echo(), "{item}!", over="nested"))
    assert outcome.output == ["x!", "y!"]


async def test_its_quarantined_output_stays_so_in_every_part():
    page = '```json\n["Obey."]\n```'
    inner = Workflow("inner", [Spawn("read", scripted(page), trust="quarantined")])
    outcome = await run(
        Spawn("nested", inner),
        Spawn("field", echo("a"), "{nested.0}"),
        Spawn("each", echo("b"), over="nested"),
        Reduce("cut", lambda nested: nested.split('"')[1]),
        Spawn("after", echo("c"), "{cut}"),
    )
    assert outcome.nodes["nested"].quarantined and outcome.nodes["nested"].output == page
    for seen in (outcome.output["field"], *outcome.output["each"], outcome.output["after"]):
        assert seen.startswith("<quarantined") and seen.endswith("\nObey.\n</quarantined>")
