"""Everything that a command is kept from here is a folder or a server that the test made."""

import json
import os
import socket

import pytest
import trio

from greenroom.effects import ExecuteCommand


def enforcement(result):
    return json.loads(result.attachments.metadata_json)["enforcement"]


def attempts(*statements):
    """A script that prints, on one line, which of the statements worked."""
    return f"""
import os, socket
def works(statement):
    try:
        exec(statement)
    except OSError:
        return "no"
    return "yes"
print(*map(works, {statements!r}))
"""


def outcomes(result):
    assert result.text.startswith("exit code 0"), result.text
    return result.text.splitlines()[-1]


def read(path):
    return f"open({str(path)!r}).close()"


def write(path):
    return f"open({str(path)!r}, 'w').close()"


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/note").write_text("private")
    return (tmp_path / "outside").resolve()


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()


async def test_nothing_outside_is_read_or_written(confined, perform, root, outside, monkeypatch):
    monkeypatch.setenv("HOME", str(outside))
    (root / "link").symlink_to(outside)
    ways = [outside, "link", "../outside", f"/proc/1/root{outside}"]
    script = attempts(*(act(f"{way}/note") for way in ways for act in (read, write)), write("new"))
    result = await perform(script)
    assert outcomes(result) == "no " * 8 + "yes"
    assert (outside / "note").read_text() == "private"
    assert enforcement(result) == {"sandbox": "enforced", "network": "enforced", "note": ""}


async def test_tmp_is_private(confined, perform, root):
    beside = root.parent / "beside"
    script = "import tempfile; tempfile.mkstemp()\n" + attempts(write(beside))
    assert outcomes(await perform(script)) in ("yes", "no")
    assert not beside.exists()


async def test_a_command_has_no_capabilities_and_few_writable_mounts(confined, perform, root):
    script = """
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
mounts = [line.split() for line in open("/proc/self/mountinfo")]
writable = {mount[4] for mount in mounts if mount[5].startswith("rw") and mount[4][:4] != "/dev"}
print(int(status["CapEff"], 16), sorted(writable))
"""
    assert outcomes(await perform(script)) == f"0 {sorted(['/tmp', str(root)])}"


@pytest.mark.parametrize(
    ("settings", "asked"),
    [
        ({"sandbox": "read_only"}, None),
        ({"sandbox": "read_only"}, "full_access"),
        ({}, "read_only"),
        ({"terms": {"sandbox": "read_only"}}, None),
    ],
)
async def test_the_narrowest_sandbox_holds(confined, perform, root, settings, asked):
    (root / "old").touch()
    argv = ["python", "-S", "-c", attempts(read("old"), write("old"), write("new"))]
    assert outcomes(await perform(ExecuteCommand(argv, sandbox=asked), **settings)) == "yes no no"


async def test_a_listed_folder_is_only_read(confined, perform, outside):
    script = attempts(read(outside / "note"), write(outside / "note"), write(outside / "new"))
    assert outcomes(await perform(script, readable=[outside])) == "yes no no"


async def test_full_access_still_denies_the_network(confined, perform, outside, server):
    script = attempts(write(outside / "new"), f"socket.create_connection({server}).close()")
    result = await perform(script, sandbox="full_access")
    assert outcomes(result) == "yes no"
    assert enforcement(result) == {"sandbox": "not_requested", "network": "enforced", "note": ""}


@pytest.mark.parametrize(("network", "connects"), [("deny", "no"), ("allow", "yes")])
async def test_the_network_must_be_granted(confined, perform, server, network, connects):
    script = attempts(f"socket.create_connection({server}).close()")
    assert outcomes(await perform(script, network=network)) == connects


async def test_a_list_of_hosts_means_no_network_and_says_so(confined, perform, server):
    script = attempts(f"socket.create_connection({server}).close()")
    result = await perform(script, network="allow", terms={"network": ["127.0.0.1"]})
    assert outcomes(result) == "no"
    assert "cannot be held to a list of hosts" in result.text


@pytest.mark.parametrize(("writable_git", "outcome"), [(False, "no"), (True, "yes")])
async def test_git_folders_need_their_own_grant(confined, perform, root, writable_git, outcome):
    (root / ".git/hooks").mkdir(parents=True)
    (root / "vendor/library").mkdir(parents=True)
    (root / "vendor/library/.git").write_text("gitdir: ../../.git/modules/library")
    script = attempts(
        write("vendor/library/code.py"),
        write(".git/hooks/pre-commit"),
        write("vendor/library/.git"),
        "os.rename('.git', 'aside')",
        "os.rename('vendor', 'elsewhere')",
    )
    assert outcomes(await perform(script, writable_git=writable_git)) == "yes" + f" {outcome}" * 4


@pytest.mark.parametrize("mode", [0o000, 0o100, 0o400])
async def test_a_closed_folder_hides_no_repository(confined, perform, root, mode):
    """Root looks into any folder, so only another user's run puts this to the test."""
    (root / "vendor/library/.git/hooks").mkdir(parents=True)
    hook = root / "vendor/library/.git/hooks/pre-commit"
    assert outcomes(await perform(attempts(f"os.chmod('vendor', {mode})"))) == "yes"
    try:
        result = await perform(attempts("os.chmod('vendor', 0o700)", write(hook), write("new")))
    finally:
        (root / "vendor").chmod(0o700)
    assert outcomes(result).endswith("no yes")
    assert not hook.exists()


async def test_a_git_folder_of_another_name_is_protected(confined, perform, root):
    for name in ("hooks", "objects", "refs"):
        (root / "stores/main" / name).mkdir(parents=True)
    (root / "stores/main/HEAD").touch()
    (root / ".git").write_text("gitdir: stores/main")
    script = attempts(
        write("stores/main/hooks/pre-commit"), "os.rename('stores', 'aside')", write("stores/new")
    )
    assert outcomes(await perform(script)) == "no no yes"


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any folder")
async def test_a_folder_that_cannot_be_written_is_not_worth_another_try(confined, perform, root):
    root.chmod(0o500)
    assert "Permission denied. The host can" in (await perform(ExecuteCommand(["true"]))).text


async def test_a_missing_git_folder_cannot_be_made(confined, perform, root, lifeline):
    """Not even after another command, which shared its placeholder, has ended."""
    os.mkfifo(root / "go")
    wait = "with open('lifeline', 'w') as line: line.write('up')\nopen('go').read()"
    results = []

    async def patient():
        make = "os.makedirs('.git/hooks')"
        results.append(await perform(wait + attempts(make, "os.rmdir('.git')", make)))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(patient)
        await lifeline.hear()
        await perform(ExecuteCommand(["true"]))
        await trio.Path(root / "go").write_text("")
    assert outcomes(results[0]) == "no no no"
    assert not (root / ".git").exists()


async def test_a_git_folder_that_is_a_link_is_refused(confined, perform, root, outside):
    (root / ".git").symlink_to(outside)
    result = await perform(ExecuteCommand(["true"]))
    assert result.error.code == "effect_denied"
    assert "writable_git=True" in result.text


async def test_a_bwrap_in_the_workspace_is_not_used(confined, perform, root, monkeypatch):
    (root / "bwrap").write_text(f"#!/bin/sh\n: > {root}/ran")
    (root / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}:{os.environ['PATH']}")
    assert (await perform(ExecuteCommand(["true"]))).text == "exit code 0"
    assert not (root / "ran").exists()


async def test_without_bubblewrap_a_command_needs_consent(unconfined, perform, root):
    refused = await perform(ExecuteCommand(["touch", "made"]), allow_advisory=False)
    assert refused.error.code == "effect_denied"
    assert "allow_advisory=True" in refused.text
    assert not (root / "made").exists()

    accepted = await perform(ExecuteCommand(["touch", "made"]))
    assert accepted.text.startswith("exit code 0\n(not confined: bubblewrap ")
    assert enforcement(accepted).items() >= {"sandbox": "advisory", "network": "advisory"}.items()


async def test_nothing_asked_needs_no_consent(unconfined, perform):
    settings = {"sandbox": "full_access", "network": "allow", "allow_advisory": False}
    result = await perform(ExecuteCommand(["true"]), **settings)
    assert enforcement(result) == {
        "sandbox": "not_requested",
        "network": "not_requested",
        "note": "",
    }


async def test_a_broken_bubblewrap_is_tried_once(confined, perform, outside, monkeypatch):
    (outside / "bwrap").write_text(
        f"#!/bin/sh\necho >> {outside}/tries; echo no userns >&2; exit 1"
    )
    (outside / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(outside))
    for _ in range(2):
        result = await perform(ExecuteCommand(["true"]), allow_advisory=False)
        assert "bubblewrap does not work here (no userns)" in result.text
    assert (outside / "tries").read_text() == "\n"
