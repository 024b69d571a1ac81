import subprocess
import sys

import pytest

from greenroom.effects._models.chat import OpenAIChat
from greenroom.effects._models.connections import proxy_for
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import ModelRequest
from greenroom.effects._models.names import check_model_name, model_from_name
from greenroom.kernel import History


def test_a_name_may_hold_colons():
    model = model_from_name("openai:llama3:8b")
    assert (model.name, model.endpoint) == ("openai:llama3:8b", "https://api.openai.com/v1")


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ("gpt-5", "Write 'openai:gpt-5'"),
        ("claude-haiku-4-5", "Write 'anthropic:claude-haiku-4-5'"),
        ("openai: ", "lacks a name"),
        ("", "lacks a name"),
        ("opnai:gpt-5", "unknown prefix, 'opnai'.*'openai:'"),
        ("openai:a\nb", "unprintable"),
    ],
)
def test_bad_names(spec, advice):
    for function in check_model_name, model_from_name:
        with pytest.raises(ValueError, match=advice):
            function(spec)


def test_the_environment_is_read_at_construction_and_arguments_win(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", " http://me:secret@LocalHost:1/v1/?key=secret\n")
    assert OpenAIChat("m").endpoint == "http://localhost:1/v1"
    assert OpenAIChat("m", base_url="http://[::1]:2").endpoint == "http://[::1]:2"
    assert "secret" not in repr(vars(OpenAIChat("m", api_key="secret")))


@pytest.mark.parametrize(
    "url",
    [
        "localhost:80",
        "ftp://h",
        "http://",
        "http://h:99999",
        "http://[",
        "http://a b",
        "http://a..b",
    ],
)
def test_bad_urls(url, monkeypatch):
    with pytest.raises(ValueError, match="base_url is not a usable URL"):
        OpenAIChat("m", base_url=url)
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(ValueError, match="OPENAI_BASE_URL is not a usable URL"):
        OpenAIChat("m")


@pytest.mark.parametrize("key", ["secret\nx: y", "secret…", b"secret"])
def test_a_bad_key_is_not_quoted(key):
    with pytest.raises(ValueError, match="api_key is not a usable key") as caught:
        OpenAIChat("m", api_key=key)
    assert "secret" not in str(caught.value)


async def test_a_missing_key_fails_before_any_connection():
    request = ModelRequest(instructions="", messages=History(), tools=())
    with pytest.raises(ModelError, match="set OPENAI_API_KEY") as caught:
        await OpenAIChat("m").reply(request, print, connections=None)
    assert caught.value.kind == "auth"


def test_which_urls_use_the_proxy(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", "near.invalid")
    assert proxy_for("https://far.invalid/v1") == "http://127.0.0.1:3128"
    for host in "near.invalid", "localhost", "127.0.0.9", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0":
        assert proxy_for(f"https://{host}:8/v1") is None


def test_setting_up_does_not_import_the_http_client():
    script = """
import sys
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.names import model_from_name
model_from_name("openai:m"), model_from_name("anthropic:m"), Connections()
assert not {"httpx2", "openai", "anthropic"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
