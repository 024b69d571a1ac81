"""Agents as models of OpenAI's Chat Completions."""
