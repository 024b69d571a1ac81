"""The table in docs/kernel.md against the code, and the code against the design it follows."""

import re
from pathlib import Path
from typing import get_args

import pytest
from attrs import fields_dict

from greenroom import kernel as k
from support import samples
from support.reference import load, needs_reference_data

PAGE = (Path(__file__).parents[2] / "docs" / "kernel.md").read_text()
TABLE = PAGE.partition("| Sort | Name | Stored as | Meaning |\n")[2].partition("\n\n")[0]
ROWS = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in TABLE.splitlines()[1:]]


def test_the_table_has_each_name_once_and_no_others():
    special = {*get_args(k.Command), *get_args(k.Answer)}
    sorts = {
        "Event": set(get_args(k.Event)) - special,
        "Command": get_args(k.Command),
        "Answer": get_args(k.Answer),
        "Effect": get_args(k.Effect),
        "Observation": get_args(k.Observation),
    }
    in_code = [[sort, cls.__name__, cls.kind] for sort in sorts for cls in sorts[sort]]
    assert {name for _, name, _ in in_code} <= set(k.__all__)
    in_code += [["Fault", code.name, code.value] for code in k.FaultCode]
    assert sorted(row[:3] for row in ROWS) == sorted(in_code)
    assert all(meaning for *_, meaning in ROWS)


@pytest.mark.parametrize("kind", [kind for kind in get_args(k.Effect) if kind is not k.Done])
def test_the_table_names_the_answers_that_a_kernel_takes(host, kind):
    effect = samples.make_pending(host.send, kind)

    def is_taken(answer):
        copy = k.Kernel.restore(host.kernel.checkpoint(), host.kernel.history)
        return copy.step(host.input(samples.answer(answer, effect.id))).fault is None

    [meaning] = [meaning for _, name, _, meaning in ROWS if name == kind.__name__]
    listed = set(re.findall(r"\w+", meaning.partition(". Takes ")[2]))
    assert listed == {answer.__name__ for answer in get_args(k.Answer) if is_taken(answer)}


# DeepStrike 0.2.45's events and effects, but for those of direct spawns and workflows.
THEIR_EVENTS = """
    configure_run set_tools set_available_skills skill_activated skill_deactivated
    set_stable_core_tools set_memory_enabled set_knowledge_enabled set_plan_tool_enabled
    set_tokenizer add_system_message add_knowledge_message remove_knowledge page_in
    add_history_message preload_history update_task force_compact mount_capability
    unmount_capability capability_command load_milestone_contract load_governance_policy
    set_signal_policy set_knowledge_budget set_criteria_gate set_repeat_fuse set_entropy_watch
    set_scheduler_budget set_resource_quota set_memory_policy start_run resume provider_result
    provider_error tool_results milestone_result approval_result large_result_spool_result
    page_out_archive_result deliver_signal preempt_result sub_agent_completed write_memory
    memory_persist_result query_memory memory_query_result complete_run cancel_operation
"""
THEIR_EFFECTS = """
    call_provider execute_tool request_approval preempt_sub_agents evaluate_milestone
    persist_memory query_memory spool_large_result archive_page_out done
"""

# The decision that merged each of these away, and the setting that does its work.
MERGED = {
    "set_tools": (4, k.ConfigureRun, "tools"),
    "set_available_skills": (4, k.ConfigureRun, "skills"),
    "set_stable_core_tools": (4, k.ConfigureRun, "stable_core_tools"),
    "set_memory_enabled": (4, k.ConfigureRun, "tools"),
    "set_knowledge_enabled": (4, k.ConfigureRun, "tools"),
    "set_plan_tool_enabled": (4, k.ConfigureRun, "tools"),
    "set_tokenizer": (4, k.ToolResult, "tokens"),
    "load_governance_policy": (4, k.ConfigureRun, "policies"),
    "set_memory_policy": (4, k.ConfigureRun, "memory"),
    "set_signal_policy": (4, k.LoopSettings, "signals"),
    "set_criteria_gate": (4, k.LoopSettings, "criteria_gate"),
    "set_repeat_fuse": (4, k.LoopSettings, "fuse"),
    "set_entropy_watch": (4, k.LoopSettings, "entropy"),
    "set_knowledge_budget": (4, k.ContextSettings, "knowledge_share"),
    "set_scheduler_budget": (8, k.Limits, "seconds"),
    "set_resource_quota": (13, k.Limits, "sub_agents"),
}


def test_each_of_their_events_and_effects_is_ours_or_was_merged():
    assert set(THEIR_EVENTS.split()) - {event.kind for event in get_args(k.Event)} == set(MERGED)
    assert set(THEIR_EFFECTS.split()) <= {effect.kind for effect in get_args(k.Effect)}
    assert [name for name, (_, cls, field) in MERGED.items() if field not in fields_dict(cls)] == []


@needs_reference_data
def test_that_list_has_every_recorded_event():
    recorded = load("kernel-lifecycle.json", {})["created"]
    ours_to_keep = {name for name in recorded if "workflow" not in name} - {"spawn_sub_agent"}
    assert set(THEIR_EVENTS.split()) == ours_to_keep
