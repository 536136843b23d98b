"""How a client knows its server, and proves itself to it."""

import contextlib
import dataclasses
import ipaddress
import os
import re
import ssl
import stat
import sys
from pathlib import Path
from typing import Any

import grpc

from rlserve.errors import Error, failed_precondition, invalid_argument

File = str | os.PathLike[str]

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]+")  # RFC 6750, section 2.1.
_MOST_CHARACTERS = 4 << 20
_SWITCH = dict.fromkeys(("1", "true", "yes"), True) | dict.fromkeys(("0", "false", "no"), False)


@dataclasses.dataclass(frozen=True)
class Credentials:
    """As `connect` takes them. Each has an environment variable, such as RLSERVE_TOKEN_FILE."""

    token: str | None = dataclasses.field(default=None, repr=False)
    token_file: File | None = None
    tls: bool = False
    ca: File | None = None
    tls_name: str | None = None
    cert: File | None = None
    key: File | None = None
    insecure: bool = False

    def completed(self, address: str) -> "Credentials":
        """With nothing given, a private server's token comes before the environment."""
        if self == Credentials() and (token := _find_private_token(address)):
            return Credentials(token)
        found: dict[str, Any] = {}
        for name, given in dataclasses.asdict(self).items():
            variable = f"RLSERVE_{name.upper()}"
            text = os.environ.get(variable, "").strip()
            if given or not text or (name.startswith("token") and (self.token or self.token_file)):
                continue
            found[name] = _SWITCH.get(text.lower()) if name in ("tls", "insecure") else text
            if found[name] is None:
                raise invalid_argument(f"{variable} is {text!r}, but takes 1 or 0")
        return dataclasses.replace(self, **found)


class Secrets:
    """Credentials with their files read."""

    def __init__(self, source: Credentials, address: str) -> None:
        self._source, self._address = source, address
        if bool(source.cert) != bool(source.key):
            raise invalid_argument("a client certificate and its key go together")
        if source.token and source.token_file:
            raise invalid_argument("give either a token or a token file, not both")
        self._tls = None
        if source.tls or source.ca or source.tls_name or source.cert:
            self._tls = grpc.ssl_channel_credentials(
                _read_pem(source.ca, "CERTIFICATE"),
                _read_pem(source.key, "PRIVATE KEY"),
                _read_pem(source.cert, "CERTIFICATE"),
            )
        if source.cert and source.key:
            _check_pair(source.cert, source.key)
        self.metadata: tuple[tuple[str, str], ...] = ()
        if token := _read_token(source.token_file) if source.token_file else source.token:
            self._use(token)
            if not (self._tls or source.insecure or is_loopback(address)):
                raise failed_precondition(
                    f"the token would travel to {address} unencrypted: use TLS (give `ca`, or "
                    "`tls`), or give `insecure`"
                )

    def channel(self, *options: tuple[str, Any]) -> grpc.Channel:
        options += (("grpc.enable_http_proxy", int(not is_loopback(self._address))),)
        if self._tls is None:
            return grpc.insecure_channel(self._address, options)
        if self._source.tls_name:
            options += (("grpc.ssl_target_name_override", self._source.tls_name),)
        return grpc.secure_channel(self._address, self._tls, options)

    def reread_token(self) -> bool:
        """False if it came from no file that can be read again."""
        path = self._source.token_file
        with contextlib.suppress(Error):
            if path and os.path.isfile(path):
                self._use(_read_token(path))
                return True
        return False

    def diagnose(self, complaint: str) -> str:
        """What to do about a first connection's failure, which only gRPC's wording tells apart."""
        source, server = self._source, f"the server at {self._address}"

        def says(pattern: str) -> bool:
            return re.search(pattern, complaint, re.IGNORECASE) is not None

        if says("certificate.verify.failed"):
            return (
                f"the certificate of {server} has expired, or is not from "
                f"{source.ca or 'an authority that gRPC trusts'}: give its authority's as `ca`"
            )
        if says("is not in peer certificate|hostname verification"):
            return (
                f"the certificate of {server} is for another name: use that name in the address, "
                "or as `tls_name`"
            )
        if says("wrong.version.number|packet.length.too.long"):
            return f"{server} does not use TLS: leave out `tls`, `ca`, `cert` and their variables"
        if says("socket closed|reset by peer|broken pipe|alert|handshake|end of tcp stream"):
            if self._tls is None:
                return f"{server} hung up: if it uses TLS, give `ca` or `tls`"
            doubt = "it may not trust the certificate in `cert`" if source.cert else "is it TLS?"
            return f"{server} hung up: {doubt}"
        return (
            f"no server answers at {self._address}: start one with `rlserve serve`, or use "
            f"rlserve.local() ({complaint})"
        )

    def _use(self, token: object) -> None:
        if not isinstance(token, str) or not _TOKEN.fullmatch(token.strip()):
            raise invalid_argument("a token is text with only letters, digits and -._~+/=")
        self.metadata = (("authorization", f"Bearer {token.strip()}"),)


def is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].removeprefix("dns:///").strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def private_token_path(address: str) -> Path:
    """Where a private server leaves its token, and holds it locked; see private_token.h."""
    return Path(f"/tmp/rlserve-{os.geteuid()}", address)


def _find_private_token(address: str) -> str | None:
    if sys.platform != "linux" or not is_loopback(address):
        return None
    import fcntl

    path = private_token_path(address)
    with contextlib.suppress(OSError, Error):
        folder = path.parent.lstat()
        if folder.st_uid != os.geteuid() or folder.st_mode != stat.S_IFDIR | 0o700:
            return None
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return _read_token(path)
    return None


def _read(path: File) -> str:
    try:
        with open(os.fspath(path), encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MOST_CHARACTERS)
    except TypeError:
        raise invalid_argument(f"a file is given by its path, not as {type(path)}") from None
    except OSError as error:
        raise invalid_argument(f"cannot read {error.filename}: {error.strerror}") from None
    if "\0" in text:
        raise invalid_argument(f"{path} is not text: save it as UTF-8")
    return text


def _read_pem(path: File | None, kind: str) -> bytes | None:
    """gRPC would only log what is wrong with the file."""
    if not path:
        return None
    text = _read(path)
    if f"{kind}-----" not in text or "ENCRYPTED" in text:
        raise invalid_argument(f"{path} must hold a {kind.lower()} in PEM, with no passphrase")
    return text.encode()


def _check_pair(cert: File, key: File) -> None:
    try:
        if os.path.isfile(cert) and os.path.isfile(key):  # A pipe cannot be read twice.
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(cert, key)
    except ssl.SSLError as error:
        raise invalid_argument(f"{key} is not the key of {cert} ({error.reason})") from None


def _read_token(path: File) -> str:
    words: list[str] = re.findall(r"#.*|[^\s,:;\"']+", _read(path))
    words = [word for word in words if not word.startswith("#")]
    if len(words) != 1 or not _TOKEN.fullmatch(words[0]):
        raise invalid_argument(f"{path} must hold one token, without its role")
    return words[0]
