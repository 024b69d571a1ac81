"""The command policy: deny, else ask, else allow."""

from collections.abc import Iterator, Mapping

from attrs import field, frozen

from greenroom.effects._executors.commands.policy.concerns import concern_about
from greenroom.effects._executors.commands.policy.launchers import SHELLS, launched_by
from greenroom.effects._executors.commands.policy.verdicts import ALLOWED, UNKNOWN, forbidden, risky
from greenroom.effects._executors.commands.policy.words import Argv, program_of
from greenroom.effects._harness.rulings import Assessment, strictest

MAX_NESTING = 8


@frozen
class CommandPolicy:
    """Allows what starts with one of the `allowed` prefixes, unless something is known against it.

    Even a git read runs whatever the repository's config names, so `allows_git_reads` is only for
    commands that are sure to be confined.
    """

    allowed: tuple[tuple[str, ...], ...]
    allows_git_reads: bool = field(kw_only=True)

    def assess(self, argv: Argv, env: Mapping[str, str]) -> Assessment:
        """The highest risk and the strictest ruling of the command and all that it starts."""
        findings = list(_concerns(argv, MAX_NESTING))
        if env:
            findings.append(risky("its variables can change what it runs"))
        findings.append(self._standing(argv))
        findings.sort(key=lambda finding: -finding.risk)
        return Assessment(findings[0].risk, strictest(finding.ruling for finding in findings))

    def _standing(self, argv: Argv) -> Assessment:
        # Words are compared as they are: `./pytest` is whatever the model has written there.
        if any(tuple(argv[: len(prefix)]) == prefix for prefix in self.allowed):
            return ALLOWED
        if argv[0] == "git" and self.allows_git_reads:
            return ALLOWED
        # No table knows every program that runs its arguments.
        if any(program_of(word) in SHELLS for word in argv[1:]):
            return risky("it may start a shell, which can run anything")
        return UNKNOWN


def _concerns(argv: Argv, depth: int) -> Iterator[Assessment]:
    if not depth:
        yield forbidden(f"it nests commands more than {MAX_NESTING} deep")
        return
    if concern := concern_about(argv):
        yield concern
    for command in launched_by(argv):
        yield from _concerns(command, depth - 1)
