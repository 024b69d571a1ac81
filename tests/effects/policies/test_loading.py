import json
import re

import pytest

from greenroom import load_policy
from greenroom.kernel._governance.policy import Constraint, Policy, RateLimit, Rule

POLICY = Policy(
    default="ask_user",
    vetoed=["wipe"],
    rules=[Rule("read_*", "allow"), Rule("refund", "deny", reason="Ask a manager.")],
    constraints=[
        Constraint("pay", "order.total", min=0, max=99.5),
        Constraint("pay", "currency", values=["EUR", "USD"]),
        Constraint("*", "why", required=True),
    ],
    rate_limits=[RateLimit("search", calls=10, seconds=1.5)],
)


@pytest.fixture
def load(tmp_path):
    def load(content):
        file = tmp_path / ("policy.toml" if isinstance(content, str) else "policy.json")
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return load_policy(file)

    return load


def test_keys_are_the_fields(load):
    text = """
        default = "ask_user"
        vetoed = ["wipe"]
        constraints = [
            { tool = "pay", path = "order.total", min = 0, max = 99.5 },
            { tool = "pay", path = "currency", values = ["EUR", "USD"] },
            { tool = "*", path = "why", required = true },
        ]
        [[rules]]
        tool = "read_*"
        action = "allow"
        [[rules]]
        tool = "refund"
        action = "deny"
        reason = "Ask a manager."
        [[rate_limits]]
        tool = "search"
        calls = 10
        seconds = 1.5
    """
    assert load(text) == POLICY


def test_the_other_spellings(load):
    document = {
        "default_action": "ask_user",
        "vetoed_tools": ["wipe"],
        "rules": [
            {"tool_pattern": "read_*", "action": "allow", "reason": None},
            {"tool_pattern": "refund", "action": "deny", "reason": "Ask a manager."},
        ],
        "constraints": [
            {"kind": "range", "tool": "pay", "path": "order.total", "min": 0, "max": 99.5},
            {"kind": "enum", "tool": "pay", "path": "currency", "values": ["EUR", "USD"]},
            {"kind": "required", "tool": "*", "path": "why"},
        ],
        "rate_limits": [{"tool": "search", "max_calls": 10.0, "window_ms": 1500}],
    }
    assert load(document) == POLICY


RULE = {"tool": "a", "action": "deny"}
AT = {"tool": "a", "path": "b"}


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ({"ruels": []}, "ruels is not known. Did you mean 'rules'?"),
        ({"zzz": 1}, "zzz is not known. Use one of: rules, default"),
        ({"default": None}, "default is None."),
        (
            {"default": "deny", "default_action": "allow"},
            "default is given again as default_action",
        ),
        ({"default_action": "ask"}, "default_action is 'ask'. Did you mean 'ask_user'?"),
        ({"rules": [RULE, RULE, RULE | {"action": "Deny"}]}, "rules[2].action is 'Deny'. Did you"),
        ({"rules": [RULE | {"action": ["deny"]}]}, "rules[0].action is ['deny']."),
        ({"rules": [{"tool": "a", "acton": "deny"}]}, "rules[0].acton is not known. Did you mean"),
        ({"rules": [{"tool": "a"}]}, "rules[0].action is missing"),
        ({"rules": [{"tool_pattern": "a*b", "action": "deny"}]}, "rules[0].tool_pattern is 'a*b'"),
        ({"rules": ["deny"]}, "rules[0] must be a table"),
        (
            '[rules]\ntool = "a"',
            "rules must be a list of tables. In TOML, head each with [[rules]]",
        ),
        ('[[rules]]\ntool = "a"\naction = "deny"\nvetoed = ["b"]', "rules[0].vetoed is not known"),
        ({"vetoed": "wipe"}, "vetoed is 'wipe'. Give a list"),
        ({"vetoed_tools": ["a", "b*"]}, "vetoed_tools[1] is 'b*'. Give one tool's exact name"),
        ({"constraints": [AT]}, "constraints[0].path is 'b'. Give it a condition"),
        ({"constraints": [AT | {"min": 2, "max": 1}]}, "constraints[0].min is 2. Give no more"),
        (
            {"constraints": [AT | {"max": "5"}]},
            "constraints[0].max is '5'. Give a number from -2**53 to 2**53. Write it",
        ),
        ({"constraints": [AT | {"kind": "enum", "min": 1}]}, "constraints[0].kind is 'enum', so"),
        ({"constraints": [AT | {"kind": "rnage"}]}, "constraints[0].kind is 'rnage'. Did you mean"),
        ({"rate_limits": [{"tool": "a", "calls": 1.5, "seconds": 1}]}, "rate_limits[0].calls is"),
        ({"rate_limits": [{"tool": "a", "calls": 1, "window_ms": "1s"}]}, "rate_limits[0].window_"),
        ([RULE], "it must be a table"),
        ("# rules = []", "it states nothing"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(load, content, error):
    with pytest.raises(ValueError, match=rf"policy\.\w+: {re.escape(error)}"):
        load(content)
