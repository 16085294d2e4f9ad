"""What a secret looks like. Anyone can write a transcript, so every rule runs on RE2, which cannot backtrack."""

import re
from collections.abc import Callable
from typing import NamedTuple

import re2

MARK = b"[redacted]"

_SECRET_NAMES = (
    r"\.env(?:[.-][\w.-]*)?|[\w.-]*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars)|\.envrc|\.dev\.vars"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials"
    r"|\.?credentials(?:\.json|\.toml)?|\.?secrets?\.(?:json|ya?ml|toml)|service[_-]?account[\w.-]*\.json|kubeconfig"
)
_SECRET_FILE = re2.compile(rf"(?i)(?:^|[/\\])(?:{_SECRET_NAMES}|\.kube[/\\]config|\.docker[/\\]config\.json)$")
_SECRET_FILE_WRITTEN = re2.compile(
    rf"""(?i)(?:>\s*|\btee\s+(?:-\S+\s+)*|\bsed\s+-i.*\s)["']?((?:[^\s"']*[/\\])?(?:{_SECRET_NAMES}))(?:$|[\s"';&|<\\])"""
)


def is_secret_file(path: str) -> bool:
    return _SECRET_FILE.search(path) is not None


def names_secret_file(command: str) -> str | None:
    found = _SECRET_FILE_WRITTEN.search(command)
    return found.group(1) if found else None


class Rule(NamedTuple):
    """The pattern's one group is hidden, if `applies` agrees on seeing it."""

    pattern: str
    applies: Callable[[bytes], bool]


_STAND_IN = re.compile(
    rb"\[redacted|\$[{(]|\$[A-Z_]+$|\$[a-z_]+$|\{|<|%[(s]|%\w+%$|#\{|[*x.\xe2\x80\xa2\xa6]+$|your[ _-]"
    rb"|(?i:true|false|null|none|nil|undefined|string|required|optional|include|same-origin|omit|bearer)$"
)
_NAME = re.compile(rb"[A-Z]+(?:_[A-Z]+)+$|(?i:[a-z_.-]*(?:password|secret|token|key))$")
_CODE = re.compile(
    rb"[(\[]|^[&*!@$:?]*[A-Za-z_][\w?!]*(?:(?:\.|::|->)[\w?!]+)+$|^[&*!@$:]*[A-Za-z_]+[?!]?$|^[\d._]{1,5}$"
)
_NUMBERED_NAME = re.compile(rb"(?i)[a-z_]*(?:password|secret|token|key|pass|pwd|hash|sha|base|int|[iuf])\d{1,3}$")
_DIGIT = re.compile(rb"\d")
_LETTER = re.compile(rb"[A-Za-z]")


def _always(value: bytes) -> bool:
    return not value.startswith(MARK)


def _literal(value: bytes) -> bool:
    return not _STAND_IN.match(value)


def _password(value: bytes) -> bool:
    """In quotes. A label or the name of a field is no password."""
    is_message = b" " in value and b"password" in value.lower()
    return _literal(value) and not _NAME.match(value) and not is_message


def _random(value: bytes) -> bool:
    """The word "token" also serves lexers and models, so a value counts only if it looks generated."""
    mixed = _DIGIT.search(value) and _LETTER.search(value)
    return _literal(value) and bool(mixed or (len(value) >= 20 and value.isalpha()))


def _not_code(value: bytes) -> bool:
    return _literal(value) and not _CODE.search(value) and not _NUMBERED_NAME.match(value)


def _random_not_code(value: bytes) -> bool:
    return _random(value) and _not_code(value)


def _setting(value: bytes) -> bool:
    """`NAME=value` with no spaces is a shell's, where a bare word is text and not a variable."""
    is_lookup = b"(" in value or b"[" in value or value.startswith((b"process.env", b"settings.", b"config."))
    return _literal(value) and not is_lookup and not _NAME.match(value)


def _spoken(value: bytes) -> bool:
    return _literal(value) and bool(_DIGIT.search(value)) and b"(" not in value


_PROVIDER_KEYS = (
    r"sk-(?:ant|proj|svcacct|admin|or|lf)-[\w-]{16,}",
    r"sk-[A-Za-z0-9]{20,}",
    r"[sr]k_(?:live|test)_\w{16,}",
    r"(?:whsec|gsk|hf|r8|npm|shpat|shpss|sbp|lin_api|dop_v1|ntn|gh[pousr])_[A-Za-z0-9]{30,}",
    r"github_pat_\w{22,}",
    r"gl(?:pat|rt|dt|ptt)-[\w.-]{20,}",
    r"(?:xox[abeprs]|xapp)-\d[\w-]{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"(?:ya29\.|GOCSPX-|hvs\.|pypi-AgE|dckr_pat_|sntrys_|tskey-)[\w-]{20,}",
    r"(?:xai|pplx)-[A-Za-z0-9]{30,}",
    r"dapi[0-9a-f]{32}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",
)
_PASSWORD = r"(?i:passw(?:or)?d|passphrase|[_.-]pass|[_.-]pwd|secret|secret[_-]?key(?:_base)?)"
_TOKEN = r"(?i:token|credentials?|[_-]auth|(?:api|access|private|auth|account|signing|encryption|master|app|license)[_-]?key)"
_IS = r"""(?:\\?["'])?\]?[ \t]*(?::[ \t]*&?(?:str|[sS]tring)[ \t]*=|:=|=>|[:=])[ \t]*"""
_BARE = r"""[^\s"'`,;&)}\\=>][^\s"'`,;&)}\\]"""

RULES = (
    Rule(rf"(?:\b|\\n)({'|'.join(_PROVIDER_KEYS)})", _always),
    Rule(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})", _always),
    Rule(r"""://[^\s:/@"'\[]*:([^\s/"']+)@""", _literal),
    Rule(r"://([\w-]{20,})@", _random),
    Rule(r"\b(?i:bearer)[ \t]+([\w.~+/=-]{12,})", _random),
    Rule(rf"""(?i:authorization){_IS}\\?["']?(?i:basic|token)[ \t]+([\w.~+/=-]{{8,}})""", _literal),
    Rule(r"[?&](?:key|sig|[\w-]*[sS]ignature)=([\w%.~+/=-]{16,})", _random),
    Rule(rf'{_PASSWORD}{_IS}[bru]?"((?:[^"\\\n]|\\.){{3,}})"', _password),
    Rule(rf"{_PASSWORD}{_IS}[bru]?'((?:[^'\\\n]|\\.){{3,}})'", _password),
    Rule(rf'{_PASSWORD}{_IS}(?:\\"|`)([^\s"`\\]{{3,}})(?:\\"|`)', _password),
    Rule(rf"""{_TOKEN}{_IS}[bru]?\\?["'`]([^\s"'`\\]{{8,}})""", _random),
    Rule(rf"(?:PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|SECRET|SECRET_KEY|_TOKEN|API_KEY)=({_BARE}{{2,}})", _setting),
    Rule(rf"(?:;[ ]?(?:Password|Pwd)=|--password=)({_BARE}{{2,}})", _setting),
    Rule(rf"{_PASSWORD}{_IS}({_BARE}{{3,}})", _not_code),
    Rule(rf"{_TOKEN}{_IS}({_BARE}{{11,}})", _random_not_code),
    Rule(r"""(?:--(?:password|token|api-key|secret)|sshpass -p)[ ]+["']?([^\s"'-][^\s"']{3,})""", _spoken),
    Rule(r"""\bcurl [^\n]{0,200}?(?:-u|--user) ["']?[\w.@-]+:([^\s"']+)""", _literal),
    Rule(r"""\bmysql\w* [^\n]{0,200}?[ ]-p["']?([^\s"']{3,})""", _literal),
    Rule(r"""\b(?:PASSWORD|IDENTIFIED BY) '([^'\n]+)'""", _literal),
    Rule(
        r"""(?i:passw(?:or)?d|passphrase|secret|api key|token) (?:is|was|to):? ["'`]?([^\s"'`]{5,}[^\s"'`.,])""",
        _spoken,
    ),
    # A key is hidden to its last line of base64, so one that lacks its END line goes too.
    Rule(
        r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----((?:(?:[\s\"'+,#>]|\\[nr])*"
        r"(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*))+"
        r"(?:(?:[\s\"'+,#>]|\\[nr])*[A-Za-z0-9+/=]{1,15}(?:[\s\"'+,#>]|\\[nr])*-----END)?)",
        _always,
    ),
)
