"""Nothing here opens a socket."""

import pytest

from greenroom.effects._executors.network.addresses import is_public
from greenroom.effects._executors.network.gate import Gate
from greenroom.effects._tools.errors import Blocked

NOT_PUBLIC = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200
    192.0.0.192 168.63.129.16 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0
    fd00:ec2::254 fec0::1 ff0e::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1
    64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1
"""
PUBLIC = "93.184.216.34 172.32.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::93.184.216.34"


@pytest.mark.parametrize("address", (NOT_PUBLIC + PUBLIC).split())
def test_classification(address):
    assert is_public(address) is (address in PUBLIC.split())


def test_of_a_mixed_answer_only_the_public_addresses_are_usable():
    gate = Gate.of(["*.example.com", "db.example.com"], allow_private=False)
    mixed = ["10.0.0.1", "93.184.216.34", "::1"]
    assert gate.usable("www.example.com", 80, mixed) == ["93.184.216.34"]
    assert gate.usable("db.example.com", 80, mixed) == mixed
    with pytest.raises(Blocked, match="allow_private=True"):
        gate.usable("www.example.com", 80, ["10.0.0.1"])
