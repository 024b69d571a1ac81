"""Commands are only judged here. None is run."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.effects import ExecuteCommand, Workspace

LISTED = ["python -m pytest", ["make", "test"], "npm", "uv run", "cat"]

VERDICTS = {
    "deny critical": """
        rm -fr /
        /bin/rm -r -f //
        rm --recursive -- /*
        mkfs.ext4 disk
        dd of=b if=a
        /sbin/shutdown now
        chmod 777 -R /
        bash -lc 'cd x && reboot'
    """,
    "deny high": """
        /bin/rm -r -f build
        rm build -Rf
        rm --rec --for build
        env sudo ls
        env -u A B=1 nice -n 5 timeout -s KILL 5 sudo ls
        env -S 'A=1 curl x'
        xargs -n 1 rm -rf
        find . -name x -exec rm -rf {} ;
        sh -c 'ls|wget x'
        sh -c 'if true; then A=1 ssh x; fi'
        sh -c 'echo $(nc x)'
        uv run --with x curl x
        git -C x push -f
        git -c a=b push origin +main
        git push --force-with-lease
        git reset HEAD~1 --hard
        git clean -xdf
        env env env env env env env env env ls
    """,
    "ask high": """
        bash
        sh -c 'echo "rm -rf /"'
        sh -c 'unclosed "quote'
        strace -f /bin/zsh
        uv run bash
        python3.12 -Ic pass
        node -e 1
        python -m pip install x
        pip3 install x
        npm install
        npx x
        rm -r build
        make test --force
        git branch -D main
        git branch new
        git commit -m 'push -f'
        git -c core.pager=x log
        git diff --output=x
        git clean -n
    """,
    "ask medium": """
        ls
        less shutdown.py
        grep -r 'sudo rm -rf /' .
        rm -f -- -r
        env ls curl
        python reboot.py -c x
        make testing
        ./make test
        ./git status
        env A=1 make test
    """,
    "allow medium": """
        cat shutdown.py
        python -m pytest -c pytest.ini -k sh
        make test
        npm test
        git status
        git -C x log --oneline -- sudo
        git branch -a
    """,
}


def judged(argv, *, env=None, **settings):
    workspace = Workspace(".", allow_commands=LISTED, **settings)
    assessment = workspace.assess(ExecuteCommand(argv, env=env or {}), workspace.confinement)
    return f"{assessment.ruling.verdict} {assessment.risk!s}"


@pytest.mark.parametrize("verdict", VERDICTS)
def test_commands_are_judged_by_their_parsed_arguments(verdict):
    commands = [line.strip() for line in VERDICTS[verdict].strip().splitlines()]
    found = {command: judged(shlex.split(command)) for command in commands}
    assert found == dict.fromkeys(commands, verdict)


def test_variables_take_a_command_off_the_list():
    assert judged(["make", "test"], env={"LD_PRELOAD": "x.so"}) == "ask high"


@pytest.mark.parametrize("settings", [{"allow_advisory": True}, {"sandbox": "full_access"}])
def test_a_git_read_that_may_be_unconfined_is_asked_about(settings):
    assert judged(["git", "status"], **settings) == "ask medium"


WORDS = "env sh -c -S -- - git -C python -m find -exec ; uv run timeout ' \" ( A=1".split()  # noqa: SIM905


@given(
    st.sampled_from(["env", "sh", "python", "find", "timeout"]),
    st.lists(st.sampled_from([*WORDS, ""])),
)
def test_no_arguments_get_an_unlisted_program_allowed(program, words):
    assert not judged([program, *words]).startswith("allow")
