"""Policies that are kept in files."""

from greenroom.effects._policies.loading import load_policy

__all__ = ["load_policy"]
