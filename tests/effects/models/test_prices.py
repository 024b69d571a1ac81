import pytest

from greenroom import Anthropic, OpenAIChat, OpenAIResponses, Prices
from greenroom.simulation import FunctionModel, ScriptedModel
from support.provider import finish_chunk
from support.provider.protocols import CHAT

USED = {"input_tokens": 10**6, "output_tokens": 10**5}
CACHED = {"cached_tokens": 500_000, "cache_write_tokens": 250_000}


def test_each_kind_of_token_has_its_price():
    assert Prices(input=4, output=20).cost(**USED, **CACHED) == 4 + 2
    prices = Prices(input=4, output=20, cached_input=0, cache_write=8)
    assert prices.cost(**USED, **CACHED) == 1 + 0 + 2 + 2
    assert prices.cost(input_tokens=0, output_tokens=0, cached_tokens=10) == 0


@pytest.mark.parametrize("price", [-1, float("nan"), float("inf"), "3", True, None])
def test_bad_prices(price):
    with pytest.raises(ValueError, match="price of a million tokens"):
        Prices(input=1, output=price)


def test_every_model_takes_prices():
    prices = Prices(input=1, output=2)
    firsts = {OpenAIChat: "m", OpenAIResponses: "m", Anthropic: "m", ScriptedModel: []}
    for model_type, first in (firsts | {FunctionModel: print}).items():
        assert model_type(first, prices=prices).prices is prices
        with pytest.raises(TypeError, match="give Prices"):
            model_type(first, prices=(1, 2))


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"total_tokens": 15}, (5, 0, 0)),
        ({"total_tokens": 90}, (80, 0, 0)),
        ({"total_tokens": 3}, (5, 0, 0)),
        ({"prompt_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 2}}, (5, 4, 2)),
        ({"prompt_cache_hit_tokens": 4}, (5, 4, 0)),
        ({"prompt_tokens_details": {"cached_tokens": -4}}, (5, 0, 0)),
    ],
)
def test_the_tokens_that_are_billed(usage, expected):
    usage = {"prompt_tokens": 10, "completion_tokens": 5} | usage
    reply = CHAT.parse(finish_chunk() | {"usage": usage})
    assert (reply.output_tokens, reply.cached_tokens, reply.cache_write_tokens) == expected
