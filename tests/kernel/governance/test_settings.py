"""A policy or a grant that makes no sense cannot be made."""

import math

import pytest

from greenroom import kernel as k

PAY = k.Capability("tool", "pay")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: k.Rule("a*b", "deny"), "Rule.tool="),
        (lambda: k.Rule("*a*", "deny"), "Rule.tool="),
        (lambda: k.Rule("", "deny"), "Rule.tool="),
        (lambda: k.Rule("pay", "ask"), "'ask_user'"),
        (lambda: k.Constraint("pay", "a..b", max=1), "a path such as"),
        (lambda: k.Constraint("pay", "\ud800", max=1), "a path such as"),
        (lambda: k.Constraint("pay", "cents"), "a condition"),
        (lambda: k.Constraint("pay", "cents", min=2, max=1), "no more than max"),
        (lambda: k.Constraint("pay", "cents", max=math.nan), "Constraint.max="),
        (lambda: k.Constraint("pay", "cents", max=2**53 + 1), "Constraint.max="),
        (lambda: k.Constraint("pay", "cents", min=True), "Constraint.min="),
        (lambda: k.Constraint("pay", "unit", values="eur"), "a list of 1 to"),
        (lambda: k.Constraint("pay", "unit", values=[]), "a list of 1 to"),
        (lambda: k.RateLimit("pay", calls=1, seconds=0), "RateLimit.seconds="),
        (lambda: k.RateLimit("pay", calls=-1, seconds=1), "RateLimit.calls="),
        (lambda: k.Policy(vetoed="pay"), "a list of exact"),
        (lambda: k.Policy(vetoed=["pay*"]), "a list of exact"),
        (lambda: k.Policy(rules=[("pay", "deny")]), "Rule values"),
        (lambda: k.BudgetGrant(""), "reservation_id"),
        (lambda: k.BudgetGrant("r", tokens=-1), "BudgetGrant.tokens="),
        (lambda: k.Capability("gadget", "pay"), "'mcp_server'"),
        (lambda: k.CapabilityCommand(action="replace", capability=PAY), "replacement"),
        (lambda: k.MountCapability(capability=PAY, tool=k.ToolSpec(name="look")), "tool:look"),
    ],
)
def test_the_error_names_the_setting_or_what_it_takes(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
