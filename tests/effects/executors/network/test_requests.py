import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.effects import HttpClient, Network
from greenroom.effects._executors.network.urls import Url


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("HTTP://Example.COM.:80", "http://example.com/"),
        ("https://bücher.example/a b?q=ü#top", "https://xn--bcher-kva.example/a%20b?q=%C3%BC#top"),
        ("http://[0::1]:8080/a/../b", "http://[::1]:8080/b"),
        ("http://a.example#@b.example/", "http://a.example/#@b.example/"),
    ],
)
def test_an_approver_sees_the_url_as_it_will_be_sent(url, sent):
    assert Network(url).summary() == f"GET {sent}"


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"url": "example.com"}, "must start with http"),
        ({"url": "file:///notes.txt"}, "must start with http"),
        ({"url": "http://a.example@b.example/"}, "user name"),
        ({"url": "http://a.example\\.b.example/"}, "host is malformed"),
        ({"url": "http://2130706433/"}, "four decimal numbers"),
        ({"url": "http:///path"}, "host is malformed"),
        ({"url": "http://a.example:99999/"}, "port"),
        ({"url": "http://a.example/\r\nX: 1"}, "malformed"),
        ({"url": "http://a.example/\ud800"}, "malformed"),
        ({"url": "http://a.example/" + "a" * 20_000}, "at most"),
        ({"method": "TRACE"}, "give one of"),
        ({"body": "x"}, "has no body"),
        ({"method": "PUT", "body": "x" * 5_000_000}, "at most"),
        ({"headers": {"HOST": "b.example"}}, "set by the client"),
        ({"headers": {"Transfer-Encoding": "chunked"}}, "set by the client"),
        ({"headers": {"X-HTTP-Method-Override": "DELETE"}}, "real method"),
        ({"headers": {"X_Forwarded_Host": "b.example"}}, "real method"),
        ({"headers": {"A": "1\r\nHost: b.example"}}, "line break"),
        ({"headers": {"A": "1\n"}}, "line break"),
        ({"headers": {"Host ": "b.example"}}, "name that is not valid"),
        ({"headers": {"A": "x" * 40_000}}, "over the limit"),
    ],
)
def test_a_bad_request_is_refused(fields, advice):
    with pytest.raises(ValueError, match=advice):
        Network(**{"url": "http://a.example/", **fields})


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"allow": "a.example"}, "list of hosts"),
        ({"allow_private": "no"}, "True or False"),
        ({"ask_before": ["post"]}, "some of GET"),
        ({"max_bytes": 0}, "whole number"),
        ({"timeout": None}, "above 0"),
        ({"headers": {"Authorization": "hunter2"}}, "for each host"),
        ({"headers": {"*.example": {"A": "hunter2"}}}, "one host"),
        ({"headers": {"b.example": {"A": "hunter2"}}}, "Add its host"),
        ({"headers": {"a.example": {"A": "hunter2\n"}}}, "line break"),
        ({"headers": {"a.example": {"A": None}}}, "must be a string"),
    ],
)
def test_a_bad_setting_is_refused(settings, advice):
    with pytest.raises(ValueError, match=advice) as caught:
        HttpClient(**{"allow": ["a.example"], **settings})
    assert "hunter2" not in str(caught.value)


@given(st.lists(st.sampled_from([*"a1.:/\\@#?%[] ü", "::1", "..", "xn--", "http:"])).map("".join))
def test_a_location_is_refused_or_reads_the_same_again(text):
    base = Url.parse("http://a.example/b/c")
    for location in (text, f"//{text}", f"https://{text}"):
        try:
            url = Url.parse(location, base=base)
        except ValueError as error:
            assert "URL" in str(error)
        else:
            assert Url.parse(str(url)) == url
