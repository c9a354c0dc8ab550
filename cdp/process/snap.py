"""Snap packages of Chromium, whose confinement restricts where the profile directory can be."""

import re
import shutil
import tempfile
from pathlib import Path

_MAX_WRAPPER_BYTES = 1 << 16
_SNAP_COMMAND = re.compile(rb"(?m)^[^#\n]*(?:/snap/bin/|\bsnap run )([a-z0-9-]+)")


def find_snap_name(executable: str) -> str | None:
    """Return the name of the snap that `executable` starts, or None if it is not a snap.

    snapd installs `/snap/bin/NAME` as a link to its `snap` launcher. Ubuntu's `/usr/bin/chromium-browser`
    is a shell script that executes that link.
    """
    path = Path(executable)
    while path.parent.parts[-2:] != ("snap", "bin") and path.is_symlink() and path.readlink().name != "snap":
        path = path.parent / path.readlink()
    if path.parent.parts[-2:] == ("snap", "bin") or path.is_symlink():
        return path.name.partition(".")[0]
    with path.open("rb") as file:
        script = file.read(_MAX_WRAPPER_BYTES)
    match = _SNAP_COMMAND.search(script) if script.startswith(b"#!") else None
    return match[1].decode() if match else None


def relocate_for_snap(profile_directory: Path, executable: str) -> None:
    """If `executable` is a snap that cannot write `profile_directory`, move it and leave a symbolic link.

    A snap can write its own `~/snap/NAME/common` and the entries of the home directory that are not hidden.
    """
    if not (snap_name := find_snap_name(executable)):
        return
    home = Path.home().resolve()
    common_directory = (home / "snap" / snap_name / "common").resolve()
    source = profile_directory.resolve()
    top_level = source.relative_to(home).parts[0] if home in source.parents else "."
    if source.is_relative_to(common_directory) or not (top_level.startswith(".") or top_level == "snap"):
        return
    source.mkdir(mode=0o700, parents=True, exist_ok=True)
    common_directory.mkdir(parents=True, exist_ok=True)
    destination = shutil.move(source, tempfile.mkdtemp(prefix="lsearch-", dir=common_directory))
    source.symlink_to(destination)
