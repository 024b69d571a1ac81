"""Workflows from files."""

from pathlib import Path

import pytest

from greenroom import open_runtime
from greenroom.simulation import ScriptedModel
from greenroom.workflows import Workflow
from support.workflows import answering, echo

SAMPLES = Path(__file__).parent / "samples"


def second_line(polish):
    return polish.splitlines()[1]


def load(file):
    agents = [echo("writer"), answering(lambda _: "left", "judge")]
    return Workflow.load(file, agents=agents, reducers=[second_line])


@pytest.mark.parametrize("name", ["desk.yaml", "desk.json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_with_every_kind(tmp_path, name, encoding):
    file = tmp_path / name
    file.write_text((SAMPLES / name).read_text("utf-8"), encoding, newline="\r\n")
    flow = load(file)
    outcome = flow.run_sync("Ana")
    assert (flow.name, flow.limits.model_calls) == ("desk", 50)
    assert outcome.output == "Réponse short to Ana"
    assert outcome.nodes["apology"].status == "skipped"


async def test_a_file_may_define_its_agents_and_list_its_nodes_by_name(tmp_path):
    file = tmp_path / "my poem.yml"
    file.write_text(
        "agents:\n  poet: {model: 'openai:gpt-5-mini', instructions: Rhyme.}\n"
        "nodes:\n  write: {agent: poet}\n"
    )
    flow, double = Workflow.load(str(file)), ScriptedModel(["A poem."])
    async with open_runtime(models={"poet": double}) as runtime:
        assert (await runtime.session(flow).run("Go.")).output == "A poem."
    assert (flow.name, double.requests[0].instructions) == ("my_poem", "Rhyme.")


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        ("agent: judge", "agent: jugde", "'triage' runs the agent 'jugde'.*Did you mean 'judge'"),
        ("reducer: second_line", "reducer: second", "'reply' calls the reducer 'second'"),
        ("reducer: second_line", "reducer: second_line\n    trust: quarantined", "or terms"),
        ("depends_on:", "depends-on:", "'reply' has an unknown key.*Did you mean 'depends_on'"),
        ("kind: loop", "kind: lop", "'polish' has a bad kind.*Did you mean 'loop'"),
        ("    kind: loop\n", "", "'polish' is of kind spawn, which takes no max_iters"),
        ("max_iters: 2", "max_iters: two", "'polish' has a bad max_iters"),
        ('"Réponse {item} to {input}"', "{item}", "'drafts' has a bad task.*quotes"),
        ("over: [short, long]", "over: polish", "depends on itself"),
        ("- name: apology\n   ", "-", "Node number 3 needs a name"),
        ("concurrency: 4", "concurency: 4", "Did you mean 'concurrency'"),
        ("concurrency: 4", "concurrency: many", "concurrency is 'many'"),
        ("model_calls: 50", "model_call: 50", "Did you mean 'model_calls'"),
        ("name: desk", "name: [desk]", "name="),
        ("name: desk", "output: [desk]", "output"),
        ("name: desk", "agents: {poet: {instructions: Hi}}", "poet: it needs a model"),
    ],
)
def test_a_mistake_names_the_file_and_the_node(tmp_path, right, wrong, told):
    file = tmp_path / "desk.yaml"
    file.write_text((SAMPLES / "desk.yaml").read_text("utf-8").replace(right, wrong), "utf-8")
    with pytest.raises(ValueError, match=f"desk.yaml: .*{told}"):
        load(file)


def test_a_loop_may_be_ended_by_a_function_of_its_output(tmp_path):
    file = tmp_path / "loop.yaml"
    file.write_text("nodes: [{name: a, kind: loop, agent: echo, max_iters: 3, reducer: done}]")
    flow = Workflow.load(file, agents=[echo()], reducers={"done": lambda output: True})
    assert flow.run_sync("Go.").usage.model_calls == 1
    with pytest.raises(ValueError, match=r"'a' must be a function that takes \(output\)"):
        Workflow.load(file, agents=[echo()], reducers={"done": lambda: True})
