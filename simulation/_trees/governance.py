"""Features that decide which calls may start."""

from greenroom.effects._skills import Skill
from greenroom.kernel import Constraint, Policy, RateLimit, Rule
from greenroom.kernel._governance.policy import Action
from greenroom.simulation._models import Call
from greenroom.simulation._trees.sketch import Sketch
from greenroom.simulation._trees.stock import spare

_ACTIONS: tuple[Action, ...] = ("deny", "ask_user", "allow")
_PATTERNS = ("*", "gated*", "*ly", "keyed*", "root_*", "transfer_to_*")


def quotas(sketch: Sketch) -> None:
    """Bounds on its sub-agents."""
    sketch.limits.update(
        sub_agents=sketch.pick(None, 0, 1, 3), concurrent_sub_agents=sketch.pick(None, 1, 2)
    )
    if delegations := [call for call in sketch.calls if "task" in call.arguments]:
        sketch.passages.append([[sketch.pick(*delegations) for _ in range(3)]])


def unmounted_tool(sketch: Sketch) -> None:
    """One that it calls whether or not the host has mounted it."""
    sketch.add(spare, Call("spare", n=1))
    sketch.passages.append([Call("spare", n=seconds) for seconds in range(3)])


def skills(sketch: Sketch) -> None:
    """Skills that narrow its tools, for good or on a lease."""
    names = sketch.pick(["brewing"], ["brewing", "pouring"])
    sketch.options["skills"] = [
        Skill(
            name,
            f"For {name}.",
            "Take care. " * sketch.pick(1, 60),
            allowed_tools=sketch.some(list(sketch.tools), 2),
            lease_turns=sketch.pick(None, 1, 2),
        )
        for name in names
    ]
    sketch.calls += [Call("skill", name=name) for name in names]
    sketch.passages.append([Call("skill", name=names[0])])


def policy(sketch: Sketch) -> None:
    """One that binds its sub-agents too."""
    sketch.options["policy"] = random_policy(sketch)
    sketch.passages.append([[sketch.pick(*sketch.calls)] * 3])


def random_policy(sketch: Sketch) -> Policy:
    """It has only patterns, since a name that is near another tool's is taken for a slip."""
    patterns = [*_PATTERNS, *(f"{call.name}*" for call in sketch.calls)]
    return Policy(
        rules=[Rule(pattern, sketch.pick(*_ACTIONS)) for pattern in sketch.some(patterns, 3)],
        default=sketch.pick("allow", "allow", "allow", *_ACTIONS),
        constraints=[
            Constraint(pattern, "n", min=sketch.pick(0, 3), max=30)
            if sketch.pick(True, False)
            else Constraint(pattern, "n", values=[1])
            for pattern in sketch.some(["*", sketch.pick(*patterns)], 2)
        ],
        rate_limits=[
            RateLimit(pattern, calls=sketch.pick(1, 2), seconds=sketch.pick(1, 10))
            for pattern in sketch.some(["*", sketch.pick(*patterns)], 2)
        ],
    )
