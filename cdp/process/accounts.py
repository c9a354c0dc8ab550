"""Whether anyone else can log in to this machine, and so could connect to a port on loopback."""

import os
import pwd
import sys
from pathlib import Path

_FIRST_LOGIN_UID = 501 if sys.platform == "darwin" else 1000
_NOBODY_UIDS = (65534, 2**32 - 2)
_NON_LOGIN_SHELLS = ("nologin", "false", "true")


def has_other_login_accounts() -> bool:
    return _is_network_account() or any(
        account.pw_uid >= _FIRST_LOGIN_UID
        and account.pw_uid not in (os.getuid(), *_NOBODY_UIDS)
        and os.path.basename(account.pw_shell) not in _NON_LOGIN_SHELLS
        for account in pwd.getpwall()
    )


def _is_network_account() -> bool:
    """A directory service such as LDAP usually does not enumerate its accounts, so assume that it has more."""
    if sys.platform == "darwin":
        return False
    try:
        lines = Path("/etc/passwd").read_text(errors="replace").splitlines()
    except OSError:
        return True
    return not any(line.split(":")[2:3] == [str(os.getuid())] for line in lines)
