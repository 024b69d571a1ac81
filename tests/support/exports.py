"""Exports that Greenroom did not write."""

import hashlib
import json


def forge(lines, edit):
    """Edits decoded lines and gives them valid checks, from the documented recipe."""
    decoded, check = [json.loads(line) for line in lines], ""
    edit(decoded)
    for fields in decoded:
        fields.pop("check", None)
        text = json.dumps(fields, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        fields["check"] = check = hashlib.sha256((check + text).encode()).hexdigest()[:16]
    return [json.dumps(fields).encode() + b"\n" for fields in decoded]
