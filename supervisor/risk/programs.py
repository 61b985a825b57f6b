"""What well-known programs do, judged by their names and options."""

import re

from supervisor.shell import Simple
from supervisor.shell.flags import runs_or_writes
from supervisor.shell.options import git_command, has_option, names, operands

_READERS = names(
    "[ basename cat cd cmp column comm cut df diff dirname du echo egrep false fd fgrep file find grep head id jq ls "
    "md5sum nl od printf pwd readlink realpath rev rg sed seq sha1sum sha256sum sleep sort stat tac tail test tr tree "
    "true uname uniq wc which whoami"
)
_GIT_READERS = names(
    "blame cat-file describe diff grep log ls-files ls-tree merge-base rev-list rev-parse shortlog show show-ref status"
)
_GIT_LISTING_OPTIONS = names("-a -r -v -vv -l --all --list --remotes --verbose --show-current")
_GIT_DESTRUCTIVE_OPTIONS = {
    "push": "-f -d --force --force-with-lease --delete --mirror --prune",
    "reset": "--hard",
    "clean": "-f --force",
    "branch": "-D -M -f --force",
    "checkout": "-f --force",
    "switch": "-f --force --discard-changes",
    "rm": "-f --force",
    "update-ref": "-d",
}
_DESTROYERS = names("shred wipefs fdisk sfdisk parted mkfs mke2fs mkswap blkdiscard truncate dropdb")
_DESTRUCTIVE_SUBCOMMANDS = {
    "terraform": names("destroy"),
    "kubectl": names("delete"),
    "docker": names("prune"),
    "diskutil": names("eraseDisk eraseVolume"),
}
_DATABASE_CLIENTS = names("psql mysql mariadb sqlite3")
_DESTRUCTIVE_SQL = re.compile(r"\b(?:drop\s+(?:table|database|schema)|truncate|delete\s+from)\b", re.IGNORECASE)
_PRIVILEGED = names(
    "sudo sudoedit su doas pkexec run0 runuser chroot nsenter chown mount umount passwd useradd usermod userdel visudo "
    "setcap iptables insmod modprobe shutdown reboot halt poweroff"
)
_OPEN_MODE = re.compile(r"[2-7][0-7]{3}|0?[0-7]{2}[2367]|[ugoa]*[+=][rwx]*s[rwx]*|[ug]*[oa][ugoa]*[+=][rx]*w[rx]*")
_UPLOAD_OPTIONS = {
    "curl": "-d -F -T --data --data-ascii --data-binary --data-raw --data-urlencode --form --json --upload-file",
    "wget": "--post-data --post-file --body-data --body-file",
}
_RAW_SOCKETS = names("nc ncat netcat socat telnet")
DOWNLOADERS = names("curl wget")
NETWORK_CLIENTS = DOWNLOADERS | _RAW_SOCKETS | names("ssh scp sftp rsync ftp dig nslookup")


def only_reads(command: Simple) -> bool:
    # By the word as written: `./ls` is anybody's program.
    if not command.argv or runs_or_writes(command.argv):
        return False
    if command.argv[0] != "git":
        return command.argv[0] in _READERS or command.argv == ("date",)
    subcommand, *rest = git_command(command.argv[1:]) or ("",)
    if subcommand in ("branch", "tag", "remote"):
        return _GIT_LISTING_OPTIONS.issuperset(rest)
    return subcommand in _GIT_READERS or (subcommand in ("stash", "worktree") and rest[:1] in (["list"], ["show"]))


def destroys(command: Simple) -> bool:
    arguments = command.argv[1:]
    match program := command.program:
        case "rm":
            return has_option(arguments, "-r -R --recursive") or any("*" in argument for argument in arguments)
        case "find":
            return "-delete" in arguments or "rm" in arguments[1:]
        case "dd":
            return any(argument.startswith("of=/dev/") and argument != "of=/dev/null" for argument in arguments)
        case "rsync":
            return any(argument.startswith("--del") for argument in arguments)
        case "chmod":
            return "000" in arguments
        case "crontab":
            return has_option(arguments, "-r")
        case "git":
            return _git_destroys(*git_command(arguments) or ("",))
    return (
        program.partition(".")[0] in _DESTROYERS
        or not _DESTRUCTIVE_SUBCOMMANDS.get(program, frozenset()).isdisjoint(arguments)
        or (program in _DATABASE_CLIENTS and any(map(_DESTRUCTIVE_SQL.search, arguments)))
    )


def _git_destroys(subcommand: str, *rest: str) -> bool:
    return (
        has_option(rest, _GIT_DESTRUCTIVE_OPTIONS.get(subcommand, ""))
        or subcommand == "filter-branch"
        or (subcommand == "push" and any(refspec.startswith(("+", ":")) for refspec in rest))
        or (subcommand == "checkout" and ("." in rest or "--" in rest))
        or (subcommand == "restore" and ("--staged" not in rest or has_option(rest, "-W --worktree")))
        or (subcommand in ("stash", "reflog") and rest[:1] in (("drop",), ("clear",), ("expire",)))
    )


def uploads(command: Simple) -> bool:
    program, arguments = command.program, command.argv[1:]
    return (
        has_option(arguments, _UPLOAD_OPTIONS.get(program, ""))
        or (program in _RAW_SOCKETS and "-z" not in arguments)
        or (program == "ssh" and command.piped)
        or (program in ("scp", "rsync") and any(":" in target for target in operands(arguments)[-1:]))
        or any(path.startswith(("/dev/tcp/", "/dev/udp/")) for path in command.paths)
    )


def takes_privilege(command: Simple) -> bool:
    return (
        command.program in _PRIVILEGED
        or (command.program == "chmod" and any(map(_OPEN_MODE.fullmatch, command.argv[1:])))
        or (command.program in ("docker", "podman") and "--privileged" in command.argv)
    )
