"""Workflows in JSON, YAML or TOML files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from attrs import fields, frozen

from greenroom.actors._agents.definition import Definition
from greenroom.actors._workflows.naming import Agents, Functions
from greenroom.effects._documents import errors_in, read_document
from greenroom.effects._documents.records import build
from greenroom.effects._tools.callables import check_callback
from greenroom.kernel import Graph, Limits
from greenroom.kernel._workflows.documents import check_agents, read_limits, read_nodes
from greenroom.kernel._workflows.graph import edges_of, hint
from greenroom.kernel._workflows.nodes import Node, NodeKind
from greenroom.kernel._workflows.ranking import Priorities

_KEYS = ("name", "nodes", "agents", "output", "limits", "concurrency", "max_nodes", "priorities")
_AGENT_KEYS = ("model", "instructions", "limits")


@frozen
class Contents:
    """A file's workflow, and the agents that its nodes name."""

    name: str
    graph: Graph
    agents: Agents
    limits: Limits


def read_workflow(file: Path, agents: Agents, reducers: Functions) -> Contents:
    """Raises OSError, or a ValueError that names the file."""
    document = read_document(file)
    with errors_in(file):
        options = _object(document, _KEYS)
        nodes = read_nodes(_as_list(options.pop("nodes", None)))
        edges_of(nodes)
        with errors_in("agents"):
            agents = _read_agents(options.pop("agents", {})) | agents
        check_agents(nodes, agents)
        for node in nodes:
            if node.function:
                _check_function(node, reducers)
        with errors_in("limits"):
            limits = read_limits(options.pop("limits", {}))
        if "priorities" in options:
            with errors_in("priorities"):
                weights = _object(options["priorities"], [f.name for f in fields(Priorities)])
                options["priorities"] = build(Priorities, weights, place_of=str)
        name = options.pop("name", re.sub(r"[^A-Za-z0-9_.-]", "_", file.stem)[:128])
        used = {key: agents[key] for node in nodes for key in (node.agent, node.entrant) if key}
        graph = build(Graph, {"nodes": nodes, **options}, place_of=str)
        return Contents(name, graph, used, limits)


def _check_function(node: Node, reducers: Functions) -> None:
    if node.function not in reducers:
        raise ValueError(
            f"Node {node.name!r} calls the reducer {node.function!r}, which is not among "
            f"those given. {hint(node.function, reducers)}"
        )
    if node.kind is NodeKind.LOOP:
        try:
            check_callback(f"The reducer of {node.name!r}", reducers[node.function], "output")
        except TypeError as error:
            raise ValueError(str(error)) from None


def _as_list(nodes: object) -> object:
    """A file may give nodes by name. A model may not: a policy's paths follow the schema."""
    if isinstance(nodes, dict) and all(isinstance(each, dict) for each in nodes.values()):
        return [{"name": name, **entry} for name, entry in nodes.items()]
    return nodes


def _object(value: object, keys: Iterable[str]) -> dict[str, Any]:
    known = list(keys)
    if not isinstance(value, dict):
        raise ValueError(f"it must be an object, with keys from {', '.join(known)}.")
    for key in value:
        if key not in known:
            raise ValueError(f"there is no key {key!r}. {hint(key, known)}")
    return {key: each for key, each in value.items() if each is not None}


def _read_agents(entries: object) -> Agents:
    if not isinstance(entries, dict):
        raise ValueError("give each agent under its name, with a model.")
    agents: Agents = {}
    for name, entry in entries.items():
        with errors_in(name):
            options = _object(entry, _AGENT_KEYS)
            if "model" not in options:
                raise ValueError('it needs a model, such as "openai:gpt-5-mini".')
            if "limits" in options:
                options["limits"] = read_limits(options["limits"])
            try:
                agents[name] = Definition(options.pop("model"), name=name, **options)
            except TypeError as error:
                raise ValueError(str(error)) from None
    return agents
