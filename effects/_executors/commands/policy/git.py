"""Tells git's reads from its changes, and those from the ones that destroy work."""

from greenroom.effects._executors.commands.policy.verdicts import forbidden, risky
from greenroom.effects._executors.commands.policy.words import Arguments, Argv, after_options, names
from greenroom.effects._harness.rulings import Assessment

_WITH_VALUES = names("-C -c --git-dir --work-tree --namespace --config-env --attr-source")
_PLAIN_OPTIONS = names("-C -P --no-pager --no-optional-locks --literal-pathspecs --version")
_READS = names(
    "blame cat-file describe diff grep log ls-files ls-tree merge-base rev-list rev-parse shortlog"
    " show show-ref status version"
)
# These only list when they are given nothing but such options.
_LISTINGS = names("branch remote tag")
_LISTING_OPTIONS = names("-a -l -r -v -vv --all --list --remotes --show-current --verbose")


def concern_about_git(words: Argv) -> Assessment | None:
    """The objection to git with these arguments, or None if it only reads."""
    rest = after_options(words, _WITH_VALUES)
    action, arguments = (rest[0] if rest else "version"), Arguments.of(rest[1:])
    if action == "push" and _is_forced(arguments):
        return forbidden("a forced push destroys commits")
    if action == "reset" and arguments.has("", "hard"):
        return forbidden("git reset --hard destroys changes")
    if action == "clean" and arguments.has("f", "force") and arguments.has("d"):
        return forbidden("git clean -fd destroys files")
    if not _PLAIN_OPTIONS.issuperset(Arguments.of(words[: len(words) - len(rest)]).options):
        return risky("git's own options can make it run any program")
    if not _only_reads(action, arguments):
        return risky("it may change the git repository")
    return None


def _is_forced(push: Arguments) -> bool:
    by_option = push.has("f", "force", "force-with-lease", "mirror")
    return by_option or any(refspec.startswith("+") for refspec in push.operands)


def _only_reads(action: str, arguments: Arguments) -> bool:
    if action in _LISTINGS:
        return not arguments.operands and _LISTING_OPTIONS.issuperset(arguments.options)
    writes_or_runs = arguments.has("O", "output", "ext-diff", "open-files-in-pager")
    return action in _READS and not writes_or_runs
