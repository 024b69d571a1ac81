"""The servers of those who define the protocols."""

from greenroom.effects._models.endpoint import Vendor

OPENAI = Vendor(
    url="https://api.openai.com/v1", url_variable="OPENAI_BASE_URL", key_variable="OPENAI_API_KEY"
)
ANTHROPIC = Vendor(
    url="https://api.anthropic.com",
    url_variable="ANTHROPIC_BASE_URL",
    key_variable="ANTHROPIC_API_KEY",
)
