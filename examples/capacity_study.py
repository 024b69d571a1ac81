"""A capacity study: can the claims desk take twice its load, and what would it need?

The workflow names real models and has real tools. The study calls none of them, so this needs no
key. For charts: greenroom what-if examples/capacity_study.py --html study.html
"""

from greenroom import Agent, Prices, tool
from greenroom.simulation import Call, Distribution, ModelProfile, People, ToolProfile, WhatIf
from greenroom.workflows import Spawn, Workflow

SMALL, LARGE = "openai:gpt-5-mini", "anthropic:claude-sonnet-4-5"


async def find_policy(number: int) -> str:
    """Look a policy up."""
    raise ConnectionError("This would query the database.")


@tool(approval="required")
async def pay(number: int, cents: int) -> str:
    """Pay a claim."""
    raise ConnectionError("This would move money.")


reader = Agent(SMALL, name="reader")
checker = Agent(SMALL, name="checker", tools=[find_policy])
screener = Agent(LARGE, name="screener")
settler = Agent(LARGE, name="settler", tools=[pay])

claims = Workflow(
    "claims",
    [
        Spawn("read", reader, "List the facts of this claim: {input}"),
        Spawn("cover", checker, "Does the policy cover this? {read}"),
        Spawn("fraud", screener, "Look for signs of fraud: {read}"),
        Spawn("settle", settler, "Settle the claim. {cover} {fraud}"),
    ],
)

# The latencies, token counts and prices are made up. Take yours from your logs and your bill.
study = WhatIf(
    claims,
    "A pipe burst in my kitchen. Policy 12.",
    name="today",
    rate=3 / 60,
    models={
        SMALL: ModelProfile(
            reply="Water damage, policy 12.",
            latency=Distribution.lognormal(median=2, p95=6),
            input_tokens=1500,
            output_tokens=Distribution.uniform(100, 400),
            prices=Prices(input=0.25, output=2),
        ),
        LARGE: ModelProfile(
            reply="Nothing suspicious.",
            latency=Distribution.lognormal(median=6, p95=18),
            failure_rate=0.03,
            input_tokens=Distribution.lognormal(median=3000, p95=9000),
            output_tokens=500,
            prices=Prices(input=3, output=15),
            max_concurrency=4,
        ),
        "checker": ModelProfile(reply=[Call("find_policy", number=12), "It is covered."]),
        "settler": ModelProfile(reply=[Call("pay", number=12, cents=90_000), "Settled."]),
    },
    tools={
        "find_policy": ToolProfile(latency=Distribution.empirical([0.2, 0.3, 0.3, 0.5, 4])),
        "pay": ToolProfile(latency=1.5, failure_rate=0.01),
    },
    people=People(count=2, response_time=Distribution.exponential(25), deny_rate=0.05),
)
study = study.versus("twice the load", rate=6 / 60)
study = study.versus("twice, 4 people", rate=6 / 60, people=People(count=4))

if __name__ == "__main__":
    print(study.run(arrivals=120))
