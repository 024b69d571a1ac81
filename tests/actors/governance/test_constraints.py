"""A constraint judges what the function will receive, however the model wrote it."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import attrs
import msgspec
import pydantic
import pytest
from typing_extensions import TypedDict

from greenroom import Agent, Constraint, Decision, Policy, Rule
from greenroom.effects import Harness, Risk, Workspace, WriteFile
from greenroom.simulation import Call
from support.governed import Bank, Person, codes, governed, play

DENIED = "governance_denied"
ABSENT = object()


def taking(annotation, default=ABSENT):
    async def act(x=default):
        return "ran"

    act.__annotations__ = {"x": annotation}
    act.__defaults__ = None if default is ABSENT else (default,)
    return act


async def verdicts(act, path, values, /, **terms):
    """Whether the tool ran for each value of `x`. Each must be valid but for the constraint."""
    calls = [Call("act") if value is ABSENT else Call("act", x=value) for value in values]
    policy = Policy(constraints=[Constraint("act", path, **terms)])
    found = codes(await play(governed(policy, calls, tools=[act])))
    assert set(found) <= {None, DENIED}
    return [code is None for code in found]


@pytest.mark.parametrize(
    ("terms", "good", "bad"),
    [
        ({"min": 1, "max": 3}, [1, 3, 2.5, None, ABSENT], [0, 3.001, "2", True, {"n": 2}]),
        ({"values": ["a", 1]}, ["a", 1, 1.0, None, ABSENT], ["A", "1", True, {"a": 1}]),
        ({"values": [True]}, [True], [1, "true"]),
        ({"required": True}, [0, "", False, {}], [None, ABSENT, []]),
        ({"max": 3}, [[], [1, 3], [[1], [2]]], [[1, 4], [[1], [4]], [1, "2"]]),
        ({"max": 3, "required": True}, [[1]], [[1, None]]),
    ],
)
async def test_bounds_are_inclusive_and_a_wrong_type_fails(terms, good, bad):
    found = await verdicts(taking(Any, None), "x", good + bad, **terms)
    assert found == [True] * len(good) + [False] * len(bad)


async def test_a_path_reaches_every_item_and_does_not_pass_through_other_values():
    values = [[{"n": 1}, {}], [{"n": 1}, {"n": 9}], {"n": [9]}, "n", 9]
    assert await verdicts(taking(Any), "x.n", values, max=3) == [True] + [False] * 4


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


@pytest.mark.parametrize(
    ("annotation", "good", "bad", "terms"),
    [
        (int, 1, 9, {"max": 3}),
        (tuple[int, ...], (1,), (1, 9), {"max": 3}),
        (frozenset[int], frozenset([1]), frozenset([1, 9]), {"max": 3}),
        (Decimal, Decimal("0.3"), Decimal("0.31"), {"max": 0.3}),
        (Speed, Speed.SLOW, Speed.FAST, {"values": ["slow"]}),
        (Path, Path("a"), Path("b"), {"values": ["a"]}),
        (date, date(2030, 1, 1), date(2030, 1, 2), {"values": ["2030-01-01"]}),
        (Any, 1, object(), {"max": 3}),
    ],
)
async def test_an_argument_that_is_left_out_is_judged_by_its_default(annotation, good, bad, terms):
    assert await verdicts(taking(annotation, good), "x", [ABSENT], required=True, **terms) == [True]
    assert await verdicts(taking(annotation, bad), "x", [ABSENT], **terms) == [False]


async def test_money_that_is_written_as_text_is_a_number():
    values = ["99.50", 100, "100.01", "1e999"]
    assert await verdicts(taking(Decimal), "x", values, max=100) == [True, True, False, False]


@dataclass
class Plain:
    total: int = field(default_factory=lambda: 900)


@attrs.define
class Private:
    _total: int = 900


class Renamed(msgspec.Struct, rename={"amount": "total"}):
    amount: int = 900


class Aliased(pydantic.BaseModel, extra="allow", populate_by_name=True):
    amount: int = pydantic.Field(900, alias="total")


class Choices(pydantic.BaseModel):
    amount: int = pydantic.Field(900, validation_alias=pydantic.AliasChoices("total", "sum"))


@pydantic.dataclasses.dataclass
class Checked:
    amount: int = pydantic.Field(900, alias="total")


class Wrapped(pydantic.RootModel[Aliased]):
    pass


@pytest.mark.parametrize("record", [Plain, Private, Renamed, Aliased, Choices, Checked, Wrapped])
async def test_a_field_is_found_in_any_kind_of_record_and_so_is_its_default(record):
    values = [{"total": 100}, {"total": 101}, {}]
    assert await verdicts(taking(record), "x.total", values, max=100) == [True, False, False]
    lists = [[values[0]], values]
    assert await verdicts(taking(list[record]), "x.total", lists, max=100) == [True, False]


async def test_a_default_record_is_looked_into():
    assert await verdicts(taking(Plain, Plain()), "x.total", [ABSENT], max=100) == [False]


@pytest.mark.parametrize(("record", "name"), [(Aliased, "amount"), (Choices, "sum")])
async def test_another_name_for_a_field_is_no_way_round(record, name):
    values = [{name: 1}, {name: 900}]
    assert await verdicts(taking(record), "x.total", values, max=100) == [True, False]


async def test_a_key_that_validation_renames_is_judged_as_it_was_written():
    class Entry(TypedDict):
        amount: Annotated[int, pydantic.Field(alias="total")]

    class Order(pydantic.BaseModel):
        entry: Entry

    values = [{"entry": {"total": 1}}, {"entry": {"total": 900}}]
    assert await verdicts(taking(Order), "x.entry.total", values, max=100) == [True, False]


async def test_what_a_validator_makes_of_a_value_is_what_counts():
    class Order(pydantic.BaseModel):
        cents: Annotated[int, pydantic.AfterValidator(lambda whole: whole * 100)]

    values = [{"cents": "1"}, {"cents": 2}]
    assert await verdicts(taking(Order), "x.cents", values, max=100) == [True, False]


async def test_a_key_is_found_however_it_is_spelt():
    values = [{"7": 1}, {" 7": 900}]
    assert await verdicts(taking(dict[int, int]), "x.7", values, max=100) == [True, False]


async def test_the_model_is_told_the_exact_bound():
    policy = Policy(constraints=[Constraint("pay", "cents", max=1_234_567)])
    [found] = await play(governed(policy, Call("pay", cents=10**7), tools=[Bank().tool()]))
    assert found.text == "pay did not run: cents must be a number of at most 1234567."


@pytest.mark.parametrize("asks", ["the policy", "the tool"])
async def test_an_approver_cannot_edit_past_a_constraint(asks):
    bank, rules = Bank(), [Rule("pay", "ask_user")] if asks == "the policy" else []
    pay = bank.tool(approval="none" if rules else "required")
    policy = Policy(rules=rules, constraints=[Constraint("pay", "cents", min=1, max=100)])
    edits = [Decision.approve(arguments=edit) for edit in ({"cents": 101}, {}, {"cents": 100})]
    calls = [Call("pay", cents=cents) for cents in (1, 2, 3)]
    found = await play(governed(policy, *calls, tools=[pay]), Person(*edits))
    assert (codes(found), bank.cents) == ([DENIED, DENIED, None], [100])


def editing(**changes):
    class Editor:
        def decide(self, request):
            assert request.effect is not None
            return Decision.approve(arguments=request.arguments | changes)

    return Editor()


@pytest.mark.parametrize(
    ("changes", "code", "written"),
    [
        ({"content": "new"}, None, {"a.txt": "new"}),
        ({"path": "b.txt"}, None, {"b.txt": "old"}),
        ({"path": "c.txt"}, DENIED, {}),
    ],
)
async def test_an_edited_effect_is_held_to_its_calls_constraints(tmp_path, changes, code, written):
    policy = Policy(constraints=[Constraint("write_file", "path", values=["a.txt", "b.txt"])])
    call = Call("write_file", path="a.txt", content="old")
    agent = governed(
        policy,
        call,
        tools=[Workspace(tmp_path, sandbox="workspace_write")],
        harness=Harness(ask_from=Risk.LOW),
    )
    assert codes(await play(agent, editing(**changes))) == [code]
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == written


@pytest.mark.parametrize("is_constrained", [True, False])
async def test_an_edit_that_no_argument_explains_cannot_be_checked(tmp_path, is_constrained):
    def save(name: str) -> WriteFile:
        return WriteFile(f"{name}.txt", "text")

    constraints = [Constraint("save", "name", values=["a"])] if is_constrained else []
    harness = Harness(executors=[Workspace(tmp_path, sandbox="workspace_write")], ask_from=Risk.LOW)
    policy = Policy(constraints=constraints)
    agent = governed(policy, Call("save", name="a"), tools=[save], harness=harness)
    [found] = await play(agent, editing(path="c.txt"))
    assert ("cannot check it" in found.text) == is_constrained
    assert (tmp_path / "c.txt").exists() != is_constrained


@pytest.mark.parametrize(
    ("annotation", "path", "names"),
    [
        (int, "y", "x"),
        (int, "x.total", "none"),
        (Plain, "x.totl", "total"),
        (list[Plain] | None, "x.totl", "total"),
        (Choices, "x.amount", "total"),
        (tuple[Plain, Renamed], "x.total.more", "none"),
    ],
)
def test_a_path_that_leads_nowhere_is_refused_when_the_agent_is_made(annotation, path, names):
    policy = Policy(constraints=[Constraint("act", path, max=1)])
    with pytest.raises(ValueError, match=f"The names there are: {names}"):
        Agent("openai:gpt-5-mini", tools=[taking(annotation)], policy=policy)
