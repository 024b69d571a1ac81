"""Random workflows, and a slow, plain interpreter that says how each node must end.

An agent's behaviour follows from its task alone, so the order in which nodes run cannot matter.
"""

from hypothesis import strategies as st

POLICIES = ("all_success", "accept_partial", "all_terminal", "optional")
FATES = st.sampled_from(["ok", "ok", "ok", "ok", "fail", "limit"])
STATUS = {"ok": "completed", "fail": "failed", "limit": "completed_partial"}
TOLERATED = {
    "all_success": {"completed", "skipped"},
    "accept_partial": {"completed", "skipped", "completed_partial"},
}


@st.composite
def dags(draw, most=9):
    """Nodes as a file has them, in any order. Each task starts with the fate of its agent."""
    count = draw(st.integers(1, most))
    names, nodes, on_a_branch = [f"n{n}" for n in range(count)], [], set()
    for place, name in enumerate(names):
        policies = POLICIES[:3] if name in on_a_branch else POLICIES
        node = {
            "name": name,
            "agent": "worker",
            "task": f"{draw(FATES)} {name}",
            "depends_on": draw(_some(names[:place])),
            "dep_policy": draw(st.sampled_from(policies)),
        }
        shape = draw(st.sampled_from(["one", "one", "fan", "loop", "classify", "cup", "reduce"]))
        if shape == "fan":
            node |= {
                "task": "{item}",
                "over": [f"{f} i" for f in draw(st.lists(FATES, max_size=3))],
            }
        elif shape == "loop":
            node |= {"kind": "loop", "max_iters": draw(st.integers(1, 3))}
        elif shape == "classify":
            branches = {label: draw(_some(names[place + 1 :])) for label in ("a", "b")}
            on_a_branch.update(*branches.values())
            task = f"{draw(FATES)} {draw(st.sampled_from('aabbc'))}"
            node |= {"kind": "classify", "task": task, "branches": branches}
        elif shape == "cup":
            entrants = [
                f"{f} e{n}" for n, f in enumerate(draw(st.lists(FATES, min_size=2, max_size=5)))
            ]
            task = f"{draw(FATES)} {draw(st.sampled_from(['left', 'right', 'right', 'both']))}"
            node |= {"kind": "tournament", "task": task, "entrants": entrants}
        elif shape == "reduce":
            reducer = draw(st.sampled_from(["ok", "ok", "fail"]))
            node |= {"kind": "reduce", "reducer": reducer, "agent": None, "task": None}
        nodes.append(node)
    return draw(st.permutations(nodes))


def _some(names):
    return st.lists(st.sampled_from(names), unique=True, max_size=3) if names else st.just([])


def behaviour(task):
    """The fate of an agent that is given this task, and what it says."""
    fate, word = task.split()[:2]
    return fate, word


def interpret(nodes):
    """The status and the output of every node."""
    by_name = {node["name"]: node for node in nodes}
    return {name: _end(by_name, name) for name in by_name}


def _end(nodes, name):
    node = nodes[name]
    if node["dep_policy"] == "optional":
        return _run(node)
    choosers = [
        other
        for other in nodes.values()
        if any(name in targets for targets in other.get("branches", {}).values())
    ]
    verdicts = [(chooser, *_end(nodes, chooser["name"])) for chooser in choosers]
    for chooser, status, label in verdicts:
        if status == "skipped" or (
            status == "completed" and name not in chooser["branches"][label]
        ):
            return "skipped", None
    if any(status != "completed" for _, status, _ in verdicts):
        return "skipped_upstream_failed", None
    statuses = {_end(nodes, each)[0] for each in node["depends_on"]}
    statuses |= {status for _, status, _ in verdicts}
    if node["dep_policy"] in TOLERATED:
        if statuses - TOLERATED[node["dep_policy"]]:
            return "skipped_upstream_failed", None
        if statuses == {"skipped"}:
            return "skipped", None
    return _run(node)


def _run(node):
    if "reducer" in node:
        return ("completed", "reduced") if node["reducer"] == "ok" else ("failed", None)
    if "over" in node:
        fates = [behaviour(item)[0] for item in node["over"]]
        outputs = ["i"] * fates.count("ok")
        if set(fates) <= {"ok"}:
            return "completed", outputs
        return "failed" if set(fates) == {"fail"} else "completed_partial", outputs or None
    fate, word = behaviour(node["task"])
    if "entrants" in node:
        entries = [said for how, said in map(behaviour, node["entrants"]) if how == "ok"]
        if len(entries) != 1 and (not entries or fate != "ok" or word == "both"):
            return "failed", None
        while len(entries) > 1:
            pairs = [entries[n : n + 2] for n in range(0, len(entries), 2)]
            entries = [pair[0] if word == "left" else pair[-1] for pair in pairs]
        return "completed", entries[0]
    if "branches" in node and fate == "ok" and word not in node["branches"]:
        return "failed", None
    return STATUS[fate], None if fate == "fail" else word
