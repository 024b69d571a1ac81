import pytest

from greenroom import Agent, Decision, open_runtime
from greenroom.effects import Harness, Risk, Workspace, open_harness
from greenroom.simulation import Call, ScriptedModel


async def results(calls, *workspaces, approve=lambda request: False):
    agent = Agent(ScriptedModel([*calls, "Done."]), tools=workspaces)
    async with open_runtime(approve=approve) as runtime:
        session = runtime.session(agent)
        await session.run("Go")
        return [message for message in await session.history() if message.role == "tool"]


async def test_one_line_gives_all_the_tools(tmp_path):
    workspace = Workspace(tmp_path, sandbox="workspace_write")
    async with open_harness(Harness(executors=[workspace])) as harness:
        names = " ".join(sorted(tool.name for tool in await harness.tools()))
    assert names == "apply_patch git list_files read_file run_command search write_file"


async def test_two_workspaces_keep_to_their_own_folders(tmp_path):
    workspaces, calls = [], []
    for name in ("left", "right"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "note").write_text(f"on the {name}")
        settings = {"allow_commands": ["cat"], "allow_advisory": True, "prefix": f"{name}_"}
        workspaces.append(Workspace(tmp_path / name, **settings))
        calls += [
            Call(f"{name}_read_file", path="note"),
            Call(f"{name}_run_command", argv=["cat", "note"]),
        ]
    sides = [message.text.split()[-1] for message in await results(calls, *workspaces)]
    assert sides == ["left", "left", "right", "right"]


async def test_every_tool_takes_paths_as_models_write_them(tmp_path):
    workspace = Workspace(
        tmp_path, sandbox="workspace_write", allow_commands=["ls"], allow_advisory=True
    )
    calls = [
        Call("write_file", path="./src/a", content="text"),
        Call("apply_patch", changes=[{"path": "./src/a", "action": "rename", "to": "./src/b"}]),
        Call("read_file", path="./src/b"),
    ]
    for folder in (".", "./", "src/", "./src/"):
        calls += [
            Call("list_files", path=folder),
            Call("search", query="text", path=folder),
            Call("run_command", argv=["ls"], cwd=folder),
        ]
    assert [message.result for message in await results(calls, workspace)] == ["ok"] * len(calls)

    calls = [Call("list_files", path=path) for path in ("/", ".//", "../", "./..")]
    calls.append(Call("write_file", path="new/", content=""))
    assert [message.result for message in await results(calls, workspace)] == ["denied"] * 5


async def test_pytest_just_works(tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it(tmp_path):\n    import greenroom.kernel\n")
    workspace = Workspace(tmp_path, allow_commands=["python -m pytest"], allow_advisory=True)
    argv = ["python", "-m", "pytest", "-q", "-p", "no:anyio", "-p", "no:hypothesispytest"]
    (result,) = await results([Call("run_command", argv=argv, cwd=".")], workspace)
    assert result.text.startswith("exit code 0"), result.text
    assert "1 passed" in result.text


async def test_a_standing_grant_for_an_unknown_command_does_not_cover_a_shell(tmp_path):
    asked = []

    def approve(request):
        asked.append((request.arguments["argv"], request.effect.risk))
        return Decision.approve(standing=True)

    (tmp_path / "build").mkdir()
    commands = [["true"], ["ls"], ["pwd"], ["sh", "-c", ":"], ["rm", "-fr", "build"]]
    workspace = Workspace(
        tmp_path, sandbox="workspace_write", allow_commands=["true", "rm"], allow_advisory=True
    )
    calls = [Call("run_command", argv=argv) for argv in commands]
    messages = await results(calls, workspace, approve=approve)
    assert [message.result for message in messages] == ["ok"] * 4 + ["denied"]
    assert asked == [(["ls"], Risk.MEDIUM), (["sh", "-c", ":"], Risk.HIGH)]
    assert (tmp_path / "build").exists()


async def test_a_model_is_told_what_is_wrong_with_its_call(tmp_path):
    calls = [
        Call("run_command", argv=[]),
        Call("run_command", argv=["ls -l"]),
        Call("run_command", argv=["ls"], timeout=-1),
        Call("git", operation="diff", paths=["a"] * 300),
    ]
    empty, unsplit, negative, many = await results(calls, Workspace(tmp_path))
    assert "argv is a list" in empty.text
    assert "each word by itself" in unsplit.text
    assert "give a number of seconds" in negative.text
    assert "at most 256" in many.text


@pytest.mark.parametrize(
    ("call", "edit", "complaint"),
    [
        (Call("run_command", argv=["ls"]), {"argv": []}, "argv is a list"),
        (Call("run_command", argv=["ls"]), {"argv": ["ls", "a\0b"]}, "holds a NUL"),
        (Call("run_command", argv=["ls"]), {"env": {"A": "a\0b"}}, "cannot be sent"),
        (Call("git", operation="diff"), {"paths": ["a"] * 300}, "at most 256"),
        (
            Call("apply_patch", changes=[{"path": "a", "action": "delete"}]),
            {"changes": []},
            "A patch holds 1 to",
        ),
    ],
)
async def test_an_edited_request_is_checked_as_a_new_one_is(tmp_path, call, edit, complaint):
    model = ScriptedModel([call, "Done."])
    workspace = Workspace(tmp_path, sandbox="workspace_write")
    agent = Agent(model, tools=[workspace], harness=Harness(ask_from=Risk.LOW))
    await agent.run("Go", approve=lambda asked: Decision.approve(arguments=asked.arguments | edit))
    result = model.requests[-1].messages[-1]
    assert result.code == "input_invalid"
    assert complaint in result.text


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"sandbox": "write"}, "workspace_write"),
        ({"sandbox": None}, "workspace_write"),
        ({"network": None}, '"deny" or "allow"'),
        ({"network": ["example.com"]}, "list of hosts"),
        ({"allow_commands": "pytest"}, "list of commands"),
        ({"allow_commands": [""]}, "cannot be used"),
        ({"env": {"KEY": None}}, "must be a string"),
        ({"readable": "docs"}, "list of paths"),
        ({"readable": ["no/such/folder"]}, "does not exist"),
        ({"allow_advisory": "false"}, "True or False"),
        ({"timeout": None}, "above 0"),
        ({"prefix": "my docs"}, "prefix='my docs'"),
        ({"prefix": None}, "prefix=None"),
    ],
)
def test_bad_settings_are_refused_at_once(tmp_path, settings, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        Workspace(tmp_path, **settings)


def test_its_repr_holds_no_variable(tmp_path):
    assert "private" not in repr(Workspace(tmp_path, env={"KEY": "private"}))
