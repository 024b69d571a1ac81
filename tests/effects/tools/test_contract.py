from __future__ import annotations

import functools
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import InitVar, dataclass
from typing import Annotated, Any
from unittest.mock import AsyncMock

import attrs
import pydantic
import pytest

from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import to_tool, tool
from greenroom.effects._tools.faults import InvalidArguments


def add(a: int, b: int = 2) -> int:
    """Add two numbers."""
    return a + b


def names(made):
    return list(made.spec.schema["properties"])


def test_a_function_is_a_tool():
    made = tool(add)
    assert (made.name, made.description) == ("add", "Add two numbers.")
    assert made.capability == "tool.execute.add"
    assert (made.terms.approval, made.terms.approval_timeout, made.terms.timeout) == (
        "none",
        None,
        None,
    )
    assert (made.blocking, made.wants_context, made.needs_deps) == (True, False, False)
    assert made.spec.schema == {
        "type": "object",
        "properties": {"a": {"type": "integer"}, "b": {"type": "integer", "default": 2}},
        "required": ["a"],
        "additionalProperties": False,
    }
    assert made(1, b=4) == 5
    assert to_tool(made) is made
    assert made != tool(add)
    with pytest.raises(AttributeError):
        made.terms.approval = "required"


def test_options():
    made = tool(name="a.b-c", description=" D ", approval="required", approval_timeout=9, timeout=1)
    made = made(add)
    assert (made.name, made.description, made.terms.approval) == ("a.b-c", "D", "required")
    assert (made.terms.approval_timeout, made.terms.timeout) == (9, 1)


@pytest.mark.parametrize(
    "option",
    [
        {"name": ""},
        {"name": "two words"},
        {"name": "line\n"},
        {"name": "x" * 129},
        {"description": 1},
        {"approval": True},
        {"timeout": -1},
        {"approval_timeout": float("nan")},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        tool(add, **option)


def test_a_lambda_needs_a_name():
    with pytest.raises(ValueError, match="name="):
        to_tool(lambda: 1)
    made = tool(lambda anything: 1, name="one")
    assert made.description == ""
    assert made.parse('{"anything": [null]}') == {"anything": [None]}


def test_definition_errors_say_why():
    @dataclass
    class Seeded:
        seed: InitVar[int]

    def star(*values: int): ...
    def stars(**values: int): ...
    def positional(x: int, /): ...
    def callback(then: list[Callable[[], int]]): ...
    def unknown(x: Missing): ...  # noqa: F821
    def lazy() -> Iterator[int]: ...
    def seeded(x: Seeded): ...
    def misplaced(x: int = pydantic.Field(1)): ...

    def generator():
        yield

    async def async_generator():
        yield

    for candidate, reason in [
        (star, r"\*values"),
        (stars, r"\*\*values"),
        (positional, "positional-only"),
        (callback, "'callback' cannot be a tool: in `then`.* has no JSON form"),
        (unknown, "in `x`.*'Missing'.*top level"),
        (lazy, "in what it returns"),
        (seeded, "InitVar"),
        (misplaced, "Annotated"),
        (generator, "generator"),
        (async_generator, "generator"),
        (Seeded, "a class"),
        ("add", "of type str"),
        (None, "of type NoneType"),
    ]:
        with pytest.raises(TypeError, match=reason):
            to_tool(candidate)


def test_decorating_twice_cannot_drop_an_approval():
    with pytest.raises(TypeError, match="a tool already"):
        tool(tool(add, approval="required"), timeout=1)


class Shop:
    def __init__(self, stock):
        self.stock = stock

    @tool(approval="required")
    def take(self, count: int) -> int:
        return self.stock - count

    async def count(self, shelf: str) -> int:
        return self.stock

    async def __call__(self, query: str) -> str:
        """Search the shop."""
        return query

    plain = tool(add)


def test_methods_and_callable_objects():
    shop = Shop(5)
    take = to_tool(shop.take)
    assert (take(2), Shop(9).take(2), Shop.take(shop, 1), shop.plain(1)) == (3, 7, 4, 3)
    assert (names(take), take.terms.approval) == (["count"], "required")
    assert (names(to_tool(shop.count)), to_tool(shop.count).blocking) == (["shelf"], False)
    made = to_tool(shop)
    assert (made.name, made.description, made.blocking) == ("Shop", "Search the shop.", False)
    assert names(made) == ["query"]
    for unbound in (Shop.take, Shop.count):
        with pytest.raises(TypeError, match="from an instance"):
            to_tool(unbound)


@pytest.mark.parametrize("finish", [lambda f: f, lambda f: functools.update_wrapper(f, f.func)])
def test_what_a_partial_binds_is_out_of_the_models_reach(finish):
    async def fetch(client: Shop, path: str, key: str):
        """Fetch."""

    made = to_tool(finish(functools.partial(fetch, Shop(1), key="hunter2")))
    assert (made.name, made.description, made.blocking) == ("fetch", "Fetch.", False)
    assert names(made) == ["path"]
    assert "hunter2" not in made.spec.schema_json + repr(made)
    with pytest.raises(InvalidArguments, match="key: Unknown"):
        made.parse('{"path": "/", "key": "mine"}')


def test_a_partial_of_a_tool_cannot_drop_its_approval():
    with pytest.raises(TypeError, match="a tool already"):
        to_tool(functools.partial(tool(add, approval="required"), b=1))


def test_a_wrapper_has_the_signature_of_what_it_wraps():
    @functools.wraps(add)
    async def wrapper(*args, **kwargs): ...

    assert (to_tool(wrapper).spec, to_tool(wrapper).blocking) == (tool(add).spec, False)
    assert to_tool(functools.cache(add)).spec == tool(add).spec


def test_local_classes_resolve_while_their_function_runs():
    @attrs.frozen
    class Line:
        count: int

    @dataclass
    class Order:
        lines: list[Line]

    def place(order: Order): ...

    assert to_tool(place).parse('{"order": {"lines": [{"count": 1}]}}') == {
        "order": Order([Line(1)])
    }


def test_local_classes_resolve_later_only_through_a_closure():
    def define():
        @dataclass
        class Local:
            x: int

        def kept(value: Local):
            return Local

        def lost(value: Local): ...

        return kept, lost

    kept, lost = define()
    assert to_tool(kept).parse('{"value": {"x": 1}}')["value"].x == 1
    with pytest.raises(TypeError, match="'Local' is not defined"):
        to_tool(lost)


@pytest.mark.parametrize(
    ("annotation", "needs_deps"),
    [
        (Context, False),
        (Context[None], False),
        (Context[Any], False),
        (Context[Shop], True),
        (Context[Shop] | None, True),
        (Annotated[Context[Shop], "the shop"], True),
    ],
)
def test_a_context_is_hidden(annotation, needs_deps):
    def look(ctx, x: int): ...

    look.__annotations__["ctx"] = annotation
    made = to_tool(look)
    assert (names(made), made.wants_context, made.needs_deps) == (["x"], True, needs_deps)
    with pytest.raises(InvalidArguments, match="ctx: Unknown"):
        made.parse('{"x": 1, "ctx": {}}')


@pytest.mark.parametrize(
    "sections",
    [
        "Args:\n    a (int): The first\n        number.\n\nReturns:\n    The sum.",
        "Parameters\n----------\na : int\n    The first\n    number.",
        ":param a: The first\n    number.\n:returns: The sum.",
    ],
)
@pytest.mark.parametrize("description", ["Add.\n\nCarefully: twice.", ""])
def test_descriptions_come_from_the_docstring(description, sections):
    def documented(a: int): ...

    documented.__doc__ = f"\n{description}\n\n{sections}"
    made = tool(documented)
    assert made.description == description
    assert made.spec.schema["properties"]["a"]["description"] == "The first number."


def test_malformed_sections_stay_in_the_description():
    def documented(a: int):
        """Add.

        Args:
            just a number
        """

    assert tool(documented).description.endswith("just a number")


def test_a_double_keeps_the_terms():
    real = tool(add, approval="required", approval_timeout=3, timeout=4)

    async def fake(a: int, ctx: Context[Shop]): ...

    double = real.with_function(fake)
    for term in ("name", "description", "capability", "terms"):
        assert getattr(double, term) == getattr(real, term)
    assert (double.blocking, double.needs_deps, names(double)) == (False, True, ["a"])
    assert real.with_function(lambda a, b=0: 7)(1) == 7
    mocked = real.with_function(AsyncMock())
    assert (mocked.spec, mocked.blocking) == (real.spec, False)


def test_a_plain_tool_loads_no_heavy_library():
    script = (
        "import sys\n"
        "from greenroom.effects._tools import contract\nfrom greenroom.effects import invoke\n"
        "def add(a: list[int]) -> int: 'Add.'\n"
        "contract.tool(add).parse('{\"a\": [1]}')\n"
        "assert not {'pydantic', 'docstring_parser'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
