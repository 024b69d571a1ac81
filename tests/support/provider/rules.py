"""Why a provider would refuse a request whose types are right."""

import json
import re
from itertools import pairwise

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def responses_refusal(body):
    items, seen, unanswered = body["input"], set(), set()
    for item, following in pairwise([*items, {}]):
        if item.get("type") == "reasoning":
            if not (item.get("encrypted_content") or item.get("content")):
                return "items are not persisted when store is false"
            if "id" not in following:
                return "reasoning was provided without its required following item"
        elif item.get("type") == "function_call":
            if not 0 < len(item["call_id"]) <= 64 or item["call_id"] in seen:
                return "a call id is empty, too long or repeated"
            if not isinstance(json.loads(item["arguments"]), dict):
                return "arguments must be a JSON object"
            seen.add(item["call_id"])
            unanswered.add(item["call_id"])
        elif item.get("type") == "function_call_output":
            if item["call_id"] not in unanswered:
                return "no call found for an output"
            unanswered.remove(item["call_id"])
    if "tool_choice" in body and not body.get("tools"):
        return "tool_choice needs tools"
    return "a call has no output" if unanswered else _bad_names(body, items)


def messages_refusal(body):
    turns, seen, asked = body["messages"], set(), []
    if [turn["role"] for turn in turns] != ["user", "assistant"] * (len(turns) // 2) + ["user"]:
        return "roles must alternate, from user to user"
    for turn in turns:
        blocks = turn["content"]
        results = [block for block in blocks if block["type"] == "tool_result"]
        if [result["tool_use_id"] for result in results] != asked or blocks[
            : len(asked)
        ] != results:
            return "a turn must begin with the results of the calls before it"
        if not blocks or "thinking" in blocks[-1]["type"]:
            return "a turn cannot be empty or end with thinking"
        inner = [block for result in results for block in result["content"]]
        if any(not block.get("text", "x").strip() for block in blocks + inner):
            return "text blocks must not be blank"
        if any(r.get("is_error") and any("text" not in b for b in r["content"]) for r in results):
            return "an error result may hold only text"
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for call_id in asked:
            if call_id in seen or not NAME.fullmatch(call_id):
                return "a call id is repeated or malformed"
            seen.add(call_id)
    if (seen or "tool_choice" in body) and not body.get("tools"):
        return "tools must be defined"
    if json.dumps(body).count('"cache_control"') > 4:
        return "at most four breakpoints are allowed"
    return _bad_names(body, [block for turn in turns for block in turn["content"]])


def _bad_names(body, items):
    offered = [tool["name"] for tool in body.get("tools", [])]
    used = [item["name"] for item in items if "name" in item]
    if len(set(offered)) < len(offered) or not all(map(NAME.fullmatch, offered + used)):
        return "a tool name is repeated or malformed"
    return None
