import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.effects._requests.hosts import Hosts


@pytest.mark.parametrize(
    ("pattern", "host", "port", "allowed"),
    [
        ("example.com", "example.com", 8443, True),
        ("Example.COM.", "EXAMPLE.com", 80, True),
        ("example.com", "example.com.", 80, True),
        ("example.com", "example.com..", 80, False),
        ("example.com", "www.example.com", 80, False),
        ("example.com", "example.com.other.test", 80, False),
        ("example.com:443", "example.com", 443, True),
        ("example.com:443", "example.com", 4430, False),
        ("example.com:443", "example.com:443", 80, False),
        ("example.com:080", "example.com", 80, True),
        ("*.example.com", "a.b.example.com", 80, True),
        ("*.example.com", "example.com", 80, False),
        ("*.example.com", ".example.com", 80, False),
        ("*.example.com", "*.example.com", 80, False),
        ("*.example.com", "notexample.com", 80, False),
        ("*.example.com", "other.test/.example.com", 80, False),
        ("*.example.com", "other.test\0.example.com", 80, False),
        ("*.example.com:443", "a.example.com", 443, True),
        ("*.example.com:443", "a.example.com", 80, False),
        ("bücher.example", "xn--bcher-kva.example", 80, True),
        ("*.xn--bcher-kva.example", "www.BÜCHER.example", 80, True),
        ("faß.example", "fass.example", 80, False),
        ("my_service", "my_service", 80, True),
        ("127.0.0.1", "127.0.0.1", 80, True),
        ("127.0.0.1", "127.1", 80, False),
        ("127.0.0.1", "localhost", 80, False),
        ("::1", "0:0:0:0:0:0:0:1", 80, True),
        ("[::1]", "[::1]", 80, True),
        ("[0::1]:8080", "::1", 8080, True),
        ("[::1]:8080", "::1:8080", 80, False),
        ("::1:8080", "::1", 8080, False),
    ],
)
def test_matching(pattern, host, port, allowed):
    assert Hosts.of([pattern]).allows(host, port) is allowed


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("https://example.com/docs", "Give only 'example.com'"),
        ("example.com:8080/", "Give only 'example.com:8080'"),
        ("*", 'give "allow"'),
        ("10.0.0.0/8", "List each address"),
        ("api.*.com", "start of a name"),
        ("*example.com", "start of a name"),
        ("*.0.0.0.1", "cannot have a"),
        (".example.com", r"\*\.example\.com"),
        ("", "not a name"),
        ("a.com, b.com", "not a name"),
        ("example.com\n", "not a name"),
        ("a" * 300, "too long"),
        ("example.com:", "a port is"),
        ("example.com:0", "a port is"),
        ("example.com:65536", "a port is"),
        ("127.1", "four decimal numbers"),
        ("0x7f000001", "four decimal numbers"),
        ("010.0.0.1", "four decimal numbers"),
        ("[::1", "not an IPv6 address"),
        ("fe80::1%eth0", "zone"),
        ("\ud800.example", "international"),
        (8080, "Give strings"),
    ],
)
def test_a_malformed_pattern_is_refused_with_the_fix(pattern, advice):
    with pytest.raises(ValueError, match=advice):
        Hosts.of([pattern])


def test_the_refusal_of_a_url_leaves_out_its_secrets():
    with pytest.raises(ValueError, match=r"Give only 'example\.com'") as caught:
        Hosts.of(["https://ana:hunter2@example.com/?key=hunter2"])
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("setting", ["example.com", b"allow", None, True])
def test_a_setting_that_is_no_list_is_refused(setting):
    with pytest.raises(ValueError, match="a list of hosts"):
        Hosts.of(setting)


def test_narrowing_leaves_what_both_allow():
    both = Hosts.of(["*.example.com"]).narrowed(Hosts.of(["a.example.com", "other.test"]))
    allowed = [both.allows(host, 80) for host in ("a.example.com", "b.example.com", "other.test")]
    assert allowed == [True, False, False]
    assert both.narrowed(Hosts.of("allow")) == both
    assert both.narrowed(Hosts.of("deny")).allows_none


def test_a_wildcard_names_nothing():
    hosts = Hosts.of(["*.example.com", "a.example.com:80"])
    assert hosts.names("a.example.com", 80)
    assert not hosts.names("a.example.com", 81)
    assert not Hosts.of("allow").names("a.example.com", 80)


@given(st.text("ab1.:*[]/@%ü ", max_size=12))
def test_a_pattern_is_refused_or_has_a_spelling_that_means_the_same(pattern):
    try:
        hosts = Hosts.of([pattern])
    except ValueError as error:
        assert "host" in str(error) or "address" in str(error)
    else:
        assert Hosts.of([str(hosts)]) == hosts
