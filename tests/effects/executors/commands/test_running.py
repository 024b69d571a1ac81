import json

import pytest

from greenroom.effects import ExecuteCommand


def metadata(result):
    return json.loads(result.attachments.metadata_json)


async def test_a_failing_program_is_a_result(either_way, perform):
    result = await perform("import sys; print('out'); print('err', file=sys.stderr); sys.exit(3)")
    assert result.ok
    assert result.text.startswith("exit code 3\n")
    assert result.text.endswith("[stdout]\nout\n[stderr]\nerr")
    assert metadata(result)["exit_code"] == 3


async def test_arguments_stay_text(either_way, perform, root):
    words = ["$(touch a)", "; touch b", "*", "", "two\nlines", "--help", "é"]
    script = "import sys; print(sys.argv[1:])"
    result = await perform(ExecuteCommand(["python", "-S", "-c", script, *words]))
    assert result.text.endswith(repr(words))
    assert list(root.iterdir()) == []


async def test_there_is_no_input_terminal_or_stray_descriptor(either_way, perform, root):
    (root / "inner/.git").mkdir(parents=True)
    script = """
import os, sys
def is_open(descriptor):
    try:
        return bool(os.fstat(descriptor))
    except OSError:
        return False
print(repr(sys.stdin.read()), sys.stdout.isatty(), list(filter(is_open, range(256))))
"""
    assert (await perform(script)).text.endswith("'' False [0, 1, 2]")


async def test_the_environment_is_only_what_was_given(either_way, perform, monkeypatch):
    monkeypatch.setenv("HOST_KEY", "private")
    result = await perform(ExecuteCommand(["env"], env={"ASKED": "2"}), env={"GIVEN": "1"})
    assert {"ASKED=2", "GIVEN=1"} <= set(result.text.splitlines())
    assert "HOST_KEY" not in result.text


async def test_a_key_in_the_environment_is_not_shown(either_way, perform):
    plain = {"GIT_AUTHOR_NAME": "Ana Lima", "USE_TOKEN": "false", "STAGE": "production"}
    result = await perform(ExecuteCommand(["env"]), env={"API_KEY": "sk-0123456789", **plain})
    expected = {"API_KEY=[REDACTED]", *(f"{name}={value}" for name, value in plain.items())}
    assert expected <= set(result.text.splitlines())


async def test_cwd_stays_in_the_workspace(either_way, perform, root):
    (root / "src").mkdir()
    (root / "out").symlink_to(root.parent)
    assert (await perform(ExecuteCommand(["pwd"], cwd="src"))).text.endswith(str(root / "src"))
    for cwd in ("..", "out", str(root.parent)):
        assert (await perform(ExecuteCommand(["pwd"], cwd=cwd))).error.code == "effect_denied"
    assert "does not exist" in (await perform(ExecuteCommand(["pwd"], cwd="lost"))).text


async def test_a_missing_program_is_named(either_way, perform):
    text = (await perform(ExecuteCommand(["no-such-program"]))).text
    assert "no-such-program" in text
    assert "not found" in text or "No such file" in text


async def test_a_signal_is_reported(either_way, perform):
    result = await perform("import os; os.kill(os.getpid(), 9)")
    endings = {"confined": "exit code 137", "unconfined": "killed by signal 9"}
    assert result.text.splitlines()[0] == endings[either_way]
    assert "stderr" not in result.text


@pytest.mark.parametrize("filler", [b"x", "€".encode(), b"\xff"])
async def test_long_output_keeps_both_ends_of_both_streams(unconfined, perform, filler):
    script = f"""
import sys
for name, stream in (b"out", sys.stdout), (b"err", sys.stderr):
    with open(stream.fileno(), "wb") as file:
        file.write(name + b" begins" + {filler!r} * 2_000_000 + name + b" ends")
"""
    result = await perform(script)
    assert all(
        f"{name} {end}" in result.text for name in ("out", "err") for end in ("begins", "ends")
    )
    assert result.text.count("output omitted") == 2
    assert 45_000 < len(result.text.encode()) <= 50_000
    assert metadata(result)["truncated"]


async def test_a_quiet_stream_leaves_its_room_to_the_other(unconfined, perform):
    result = await perform("print('x' * 45_000)")
    assert result.text.endswith("\n" + "x" * 45_000)
    assert not metadata(result)["truncated"]


async def test_no_part_of_a_secret_survives_a_cut(unconfined, perform):
    secret = "SECRET-0123456789-TERCES"
    script = f"s, n = {secret!r}, 24 * 1024 - 12; print('.' * n + s + '.' * 9999 + s + '.' * n)"
    result = await perform(script, terms={"redact": [secret], "output_bytes": 200_000})
    assert "[REDACTED]\n[... output omitted ...]\n[REDACTED]" in result.text


@pytest.mark.parametrize(
    ("argv", "complaint"),
    [
        ("ls -l", "list of 1 to"),
        ([], "list of 1 to"),
        (["ls", 1], "list of 1 to"),
        (["ls"] * 5000, "list of 1 to"),
        (["ls", "x" * 200_000], "in a file"),
        (["ls", "a\0b"], "NUL"),
        (["ls", "\ud800"], "cannot write"),
        (["-l"], "start with a program"),
    ],
)
def test_bad_argv_is_refused(argv, complaint):
    with pytest.raises(ValueError, match=complaint):
        ExecuteCommand(argv)
