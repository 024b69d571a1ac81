import pytest

from greenroom import Anthropic, ModelSettings, OpenAIChat, OpenAIResponses
from greenroom.simulation import ScriptedModel


@pytest.mark.parametrize(
    ("name", "window"),
    [
        ("gpt-5-mini-2025-08-07", 272_000),
        ("gpt-5.2-chat-latest", 128_000),
        ("gpt-5.4", 922_000),
        ("gpt-5.4-mini", 272_000),
        ("openai/gpt-4.1-nano", 1_047_576),
        ("gpt-4-1106-preview", 128_000),
        ("gpt-4-0613", 8_192),
        ("ft:gpt-4o-mini-2024-07-18:acme::abc123", 128_000),
        ("o1-mini", 128_000),
        ("o3", 200_000),
        ("claude-sonnet-4-20250514", 200_000),
        ("anthropic/claude-sonnet-4.6", 1_000_000),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 200_000),
        ("models/gemini-2.5-flash", 1_048_576),
        ("meta-llama/Meta-Llama-3.1-8B-Instruct", 128_000),
        ("llama3:8b", 8_192),
        ("mistral-large-latest", 128_000),
        ("deepseek-ai/DeepSeek-V3.2", 128_000),
        ("Qwen/Qwen3-32B", 32_768),
        ("qwen3-coder:30b", 256_000),
        ("our-own-model", None),
        ("gpt-50", None),
        ("olmo3", None),
    ],
)
def test_the_window_is_known_by_name(name, window):
    assert OpenAIChat(name).context_window == window


@pytest.mark.parametrize("kind", [OpenAIChat, OpenAIResponses, Anthropic])
def test_a_given_window_wins_and_the_reply_gets_at_most_half(kind):
    settings = ModelSettings(max_output_tokens=6000)
    assert kind("gpt-5", settings=settings).output_reserve == 6000
    model = kind("gpt-5", settings=settings, context_window=8000)
    assert (model.context_window, model.output_reserve) == (8000, 4000)


def test_the_reserve_follows_the_protocols_default():
    thinking = ModelSettings(reasoning=40_000)
    assert Anthropic("claude-haiku-4-5").output_reserve == 32_000
    assert Anthropic("claude-haiku-4-5", settings=thinking).output_reserve == 48_000
    assert Anthropic("local", context_window=8000).output_reserve == 2000
    assert OpenAIChat("gpt-5").output_reserve == ScriptedModel(["Hi"]).output_reserve == 0


@pytest.mark.parametrize("window", [0, -1, 1.5, "8k", True])
def test_a_bad_window_is_refused(window):
    with pytest.raises(ValueError, match=r"context_window=.*whole number of tokens"):
        OpenAIChat("gpt-5", context_window=window)
