"""The context windows of common models.

Where a provider caps input below the whole window, the cap is given. Where versions or hosts of one
name differ, the smaller figure is: compacting early costs less than a refused request.
"""

import re

# Each pattern is the start of a name, written with "-" between all its parts. The first match wins.
_WINDOWS = {
    # OpenAI
    r"gpt-[56](-\d)?-chat": 128_000,
    r"gpt-5-4-(mini|nano)": 272_000,
    r"gpt-5-[4-6]|gpt-6": 922_000,
    r"gpt-5": 272_000,
    r"gpt-4-1": 1_047_576,
    r"(chat)?gpt-4o|gpt-4-(5|turbo|vision|1106|0125)|o1-(mini|preview)": 128_000,
    r"gpt-4-32k": 32_768,
    r"gpt-4": 8_192,
    r"gpt-3-?5-turbo": 16_385,
    r"gpt-oss": 131_072,
    r"o[134]|codex-mini": 200_000,
    # Anthropic
    r"claude-(opus|sonnet)-4-[6-8]|claude-(opus|sonnet|haiku|fable|mythos)-5": 1_000_000,
    r"claude-([34]|opus|sonnet|haiku)": 200_000,
    # Google
    r"gemini(-\w+)*-(image|tts|audio|live)": 32_768,
    r"gemini-(1-5|2|3|(pro|flash|flash-lite)-latest)": 1_048_576,
    # Meta
    r"llama-?v?(3[-p][123]|4)": 128_000,
    r"llama-?v?3": 8_192,
    # Mistral
    r"mistral-(7b|small-(2402|2409|2501|24b-instruct-2501)|large-2402)|mixtral-8x7b": 32_000,
    r"mixtral-8x22b": 64_000,
    r"mistral-(large|medium|small|nemo)|ministral|devstral|pixtral": 128_000,
    r"codestral-(25\d\d|latest)": 128_000,
    # DeepSeek
    r"deepseek-(v4|flash)": 1_000_000,
    r"deepseek-(chat|reasoner|v3|r1)": 128_000,
    # Qwen
    r"qwen-?3-(coder|max|next|vl|5|6|7)|qwen-?3(-\w+)*-2507": 256_000,
    r"qwen-(plus|turbo|flash)": 128_000,
    r"qwen-?(2-5|3)|qwen-max": 32_768,
}
# A host's name for the maker, as in "us.anthropic.claude-...", "ft:gpt-..." or "Meta-Llama-...".
_MAKER = r"(ft-|open-|meta-|(\w+-)?(anthropic|meta|mistral|openai|qwen)-)?"
_LONGEST_NAME = 200


def known_window(name: str) -> int | None:
    """How many tokens the model of this name takes, or None if it is not a common one."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.rpartition("/")[2][:_LONGEST_NAME].lower())
    for pattern, tokens in _WINDOWS.items():
        if re.match(rf"{_MAKER}({pattern})(-|$)", plain):
            return tokens
    return None
