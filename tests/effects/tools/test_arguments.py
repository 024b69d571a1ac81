import enum
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NewType, NotRequired, TypedDict, TypeVar
from uuid import UUID

import attrs
import msgspec
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.effects._tools.contract import tool
from greenroom.effects._tools.errors import ToolError
from greenroom.effects._tools.faults import MAX_FAULTS, InvalidArguments
from greenroom.effects._tools.reading import (
    MAX_ARGUMENT_BYTES,
    MAX_DEPTH,
    MAX_INTEGER_DIGITS,
    MAX_VALUES,
)

T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@attrs.frozen
class Line:
    """A line of an order.

    Attributes:
        sku: The product.
    """

    sku: str = attrs.field(converter=str.upper)
    _count: int = attrs.field(default=1, validator=attrs.validators.gt(0))


class Address(pydantic.BaseModel):
    city: str
    since: date | None = None
    floor: int = pydantic.Field(default=0, ge=0)


class Person(pydantic.BaseModel):
    home: Address


class Options(TypedDict):
    gift: bool
    note: "NotRequired[str]"


@dataclass
class Order:
    lines: list[Line]
    to: Address | None = None
    tags: list[str] = field(default_factory=list)


@dataclass
class Box(Generic[T]):
    items: list[T]


@dataclass
class IntBox(Box[int]):
    pass


@dataclass
class And:
    terms: "list[And | Or]"
    op: Literal["and"]


@dataclass
class Or:
    terms: "list[And | Or]"
    op: Literal["or"]


class Point(msgspec.Struct):
    x: int


def taking(annotation):
    def function(x): ...

    function.__annotations__["x"] = annotation
    return tool(function)


def load(annotation, value):
    return taking(annotation).parse(json.dumps({"x": value}))["x"]


def fault_paths(annotation, value):
    with pytest.raises(InvalidArguments) as caught:
        load(annotation, value)
    return [line.partition(": ")[0] for line in str(caught.value).splitlines()]


VALID = [
    (float, 1, 1.0),
    (float | int, 1, 1),
    (int | None, None, None),
    (int | str, "1", "1"),
    (Colour, "red", Colour.RED),
    (Colour | str, "green", "green"),
    (Literal[Colour.RED, 1], "red", Colour.RED),
    (datetime, "2020-01-02T03:04:05Z", datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)),
    (datetime | date, "2020-01-02", date(2020, 1, 2)),
    (UUID, str(UUID(int=1)), UUID(int=1)),
    (Decimal, "1.10", Decimal("1.10")),
    (Path, "a/b", Path("a/b")),
    (NewType("Id", int), 1, 1),
    (object, [1], [1]),
    (list, [1, "a"], [1, "a"]),
    (set[int], [1, 1], {1}),
    (tuple[int, ...], [1, 2], (1, 2)),
    (tuple[int, Colour], [1, "red"], (1, Colour.RED)),
    (Sequence[Colour], ["red"], [Colour.RED]),
    (Mapping[int, Colour], {"1": "red"}, {1: Colour.RED}),
    (Options, {"gift": True}, {"gift": True}),
    (Line, {"sku": "a", "count": 2}, Line("A", 2)),
    (Point, {"x": 1}, Point(1)),
    (Box[Colour], {"items": ["red"]}, Box([Colour.RED])),
    (Line | Address | int, {"city": "Oslo"}, Address(city="Oslo")),
    (And | Or, {"terms": [{"terms": [], "op": "and"}], "op": "or"}, Or([And([], "and")], "or")),
    (
        list[Address],
        [{"city": "A", "since": "2020-01-02"}],
        [Address(city="A", since="2020-01-02")],
    ),
    (Order, {"lines": [{"sku": "a"}], "to": {"city": "A"}}, Order([Line("a")], Address(city="A"))),
    (Annotated[int, msgspec.Meta(gt=0)], 1, 1),
    (Annotated[list[Line], msgspec.Meta(min_length=1)], [{"sku": "a"}], [Line("a")]),
    (Annotated[date, pydantic.Field(description="When")], "2020-01-02", date(2020, 1, 2)),
    (pydantic.HttpUrl, "http://localhost/", pydantic.HttpUrl("http://localhost/")),
]


@pytest.mark.parametrize(("annotation", "value", "expected"), VALID)
def test_valid_arguments(annotation, value, expected):
    loaded = load(annotation, value)
    assert (loaded, type(loaded)) == (expected, type(expected))

    made = taking(annotation)
    schema = made.spec.schema
    assert schema["type"] == "object"
    assert set(re.findall(r'"#/\$defs/(.*?)"', made.spec.schema_json)) == set(
        schema.get("$defs", ())
    )
    made.signature.arguments.check({"x": loaded})


@pytest.mark.parametrize(
    ("annotation", "value", "paths"),
    [
        (int, "1", [""]),
        (int, True, [""]),
        (int, 1.5, [""]),
        (str, 1, [""]),
        (bool, 1, [""]),
        (Literal[1], True, [""]),
        (Colour, ["red"], [""]),
        (Decimal, "NaN", [""]),
        (set, [[]], [""]),
        (tuple[int, int], [1], [""]),
        (Point, {"x": "1"}, [".x"]),
        (IntBox, {"items": ["1"]}, [".items[0]"]),
        (list[int] | None, ["a", 1, None], ["[0]", "[2]"]),
        (dict[int, int], {"a": 1, "2": "b", "3": 3}, [".a", "['2']"]),
        (dict[int, int], {"1": 1, " 1": 2}, ["[' 1']"]),
        (Options, {"note": 1, "gfit": True}, [".gift", ".note", ".gfit"]),
        (str | Line, {"sku": 1}, [".sku"]),
        (Annotated[int, msgspec.Meta(gt=0)], 0, [""]),
        (Annotated[list[Line], msgspec.Meta(min_length=1)], [], [""]),
        (Annotated[int, pydantic.Field(gt=0)], 0, [""]),
        (Annotated[int, pydantic.Field(gt=0)], "1", [""]),
        (
            Order,
            {"lines": [{"count": "2"}, {"sku": "a", "count": 0}], "to": {"floor": -1}},
            [".lines[0].sku", ".lines[0].count", ".lines[1]", ".to.city", ".to.floor"],
        ),
    ],
)
def test_every_fault_has_its_path(annotation, value, paths):
    assert fault_paths(annotation, value) == [f"$.x{path}" for path in paths]


def test_faults_say_what_was_expected():
    @tool
    def paint(colour: Colour, coats: int | str, wall: str): ...

    with pytest.raises(InvalidArguments) as caught:
        paint.parse('{"colour": "green", "coats": [], "wal": "north"}')
    assert str(caught.value).splitlines() == [
        '$.colour: Expected one of ["red","blue"]',
        "$.coats: Expected `int`, got `array`; or Expected `str`, got `array`",
        "$.wall: Required, but missing",
        "$.wal: Unknown name; the names allowed are: colour, coats, wall",
    ]


def test_the_list_of_faults_is_bounded():
    assert len(fault_paths(list[int], ["a"] * 10_000)) == MAX_FAULTS + 1


@pytest.mark.parametrize(
    ("annotation", "schema"),
    [
        (Any, {}),
        (Colour, {"type": "string", "enum": ["red", "blue"]}),
        (int | None, {"anyOf": [{"type": "integer"}, {"type": "null"}]}),
        (
            Annotated[int, msgspec.Meta(ge=1), "How many"],
            {"type": "integer", "minimum": 1, "description": "How many"},
        ),
        (
            Annotated[list[str], msgspec.Meta(max_length=2)],
            {"type": "array", "items": {"type": "string"}, "maxItems": 2},
        ),
        (
            Line,
            {
                "type": "object",
                "description": "A line of an order.",
                "properties": {
                    "sku": {"type": "string", "description": "The product."},
                    "count": {"type": "integer", "default": 1},
                },
                "required": ["sku"],
                "additionalProperties": False,
            },
        ),
    ],
)
def test_schemas(annotation, schema):
    assert taking(annotation).spec.schema["properties"]["x"] == schema


def test_classes_with_one_name_keep_their_own_definitions():
    other = pydantic.create_model(
        "Firm", seat=(pydantic.create_model("Address", box=(int, ...)), ...)
    )
    schema = taking(tuple[Person, other]).spec.schema
    person, firm = schema["properties"]["x"]["prefixItems"]

    def required(reference):
        return schema["$defs"][reference["$ref"].rpartition("/")[2]]["required"]

    assert required(person["properties"]["home"]) == ["city"]
    assert required(firm["properties"]["seat"]) == ["box"]


def test_a_default_that_json_cannot_hold_is_left_out():
    @tool
    def search(limit: float = float("inf"), after=...): ...

    assert search.spec.schema["properties"] == {"limit": {"type": "number"}, "after": {}}
    assert search.parse("") == search.parse(" \n") == {}


def nested(depth):
    return '{"x":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{'x': 1}", "Not valid JSON"),
        ('{"x": 1} {"x": 2}', "Not valid JSON"),
        ('{"x": NaN}', "Not valid JSON"),
        ('{"x": 1e999}', "out of range"),
        ("[]", "Expected `object`, got `array`"),
        ("null", "Expected `object`, got `null`"),
        ('{"x": "\\ud800"}', "surrogate"),
        ('{"x": "\ud800"}', "surrogate"),
        ('{"x": [' + "9" * (MAX_INTEGER_DIGITS + 1) + "]}", r"x\[0\]: An integer"),
        ('{"x": ' + "9" * 5000 + "}", "out of range"),
        (nested(MAX_DEPTH + 1), "levels deep"),
        (nested(200_000), "levels deep"),
        ('{"x": "' + "é" * (MAX_ARGUMENT_BYTES // 2) + '"}', "Larger than"),
        (json.dumps({"x": [0] * MAX_VALUES}), "100000 values"),
    ],
    ids=range(14),
)
def test_hostile_text_is_refused(text, reason):
    with pytest.raises(InvalidArguments, match=reason):
        taking(Any).parse(text)


def test_the_limits_themselves_are_allowed():
    made = taking(Any)
    for text in (
        nested(MAX_DEPTH),
        json.dumps({"x": [0] * (MAX_VALUES - 1)}),
        '{"x":' + "9" * MAX_INTEGER_DIGITS + "}",
        '{"x":1}'.ljust(MAX_ARGUMENT_BYTES),
    ):
        assert made.parse(text) == json.loads(text)


def test_a_recursive_union_does_not_explode():
    value = {"terms": [], "op": "xor"}
    for _ in range(30):
        value = {"terms": [value], "op": "or"}
    assert fault_paths(And | Or, value) == ["$.x" + ".terms[0]" * 30 + ".op"]


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (ValueError("too late"), "too late"),
        (ToolError("too late"), "too late"),
        (KeyError("private"), "KeyError"),
        (SystemExit("private"), "SystemExit"),
    ],
)
def test_a_validator_that_raises_is_a_fault(error, shown):
    @dataclass
    class Plain:
        def __post_init__(self):
            raise error

    class Model(pydantic.BaseModel):
        @pydantic.model_validator(mode="after")
        def refuse(self):
            raise error

    for annotation in (Plain, Model):
        with pytest.raises(InvalidArguments, match=rf"\$\.x: .*{shown}") as caught:
            load(annotation, {})
        assert "private" not in str(caught.value)


TOOLS = [taking(annotation) for annotation, _, _ in VALID]
WORDS = st.sampled_from(["sku", "count", "city", "lines", "terms", "op", "or", "red", "1", "x"])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.text(st.characters()),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(WORDS | st.text(), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(JUNK.map(lambda value: json.dumps({"x": value})) | st.text(st.characters()))
def test_junk_is_refused_or_loads_as_the_annotated_type(text):
    for made in TOOLS:
        try:
            arguments = made.parse(text)
        except InvalidArguments as error:
            assert str(error).startswith("$")
        else:
            made.signature.arguments.check(arguments)
