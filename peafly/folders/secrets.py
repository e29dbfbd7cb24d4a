"""What must stay out of an index by default: private keys, .env files and password stores."""

import re

SECRET = "secret"

_NAMES = frozenset({
    ".envrc", ".netrc", "_netrc", ".pgpass", "pgpass.conf", ".my.cnf", ".git-credentials", ".npmrc", ".pypirc",
    ".htpasswd", ".authinfo", ".vault-token", ".s3cfg", ".dockercfg", "credentials", "credentials.json",
    "credentials.toml", "rclone.conf", "logins.json", "logins-backup.json", "logins.csv", "key3.db", "key4.db",
    "login data", "wallet.dat", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
})  # fmt: skip
_ENDINGS = (
    ".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdb", ".kdbx", ".psafe3",
    ".1pif", ".1pux", ".keychain", ".keychain-db", ".keyring", ".kwl", ".gpg", "passwords.csv",
)  # fmt: skip
_BEGINNINGS = (".env.", ".env-", ".env_", "bitwarden_export", "lastpass_export", "1passwordexport")
_COPY_ENDINGS = ("~", ".bak", ".old", ".orig", ".backup", ".gz", ".bz2", ".xz", ".zst")
_FOLDERS = frozenset({".ssh", ".gnupg", ".password-store", ".aws", ".azure", ".kube", ".docker"})
_NESTED_FOLDERS = ("/.config/gcloud", "/.config/gh", "/.local/share/keyrings", "/.local/share/kwalletd")

_KEY_MARK = "PRIVATE KEY"
# A header alone, as manuals quote it, is no key: a line of base64 must follow.
_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?=(?:(?!-----).){0,300}?[A-Za-z0-9+/]{40})(?:(?!-----).){0,20000}+",
    re.DOTALL,
)
_NOT_A_BREAK = re.compile(r"[^\n\f]+")


def is_secret_file(name: str) -> bool:
    name = name.lower()
    if name.endswith(_COPY_ENDINGS):
        return is_secret_file(name[:-1] if name[-1] == "~" else name.rpartition(".")[0])
    return name in _NAMES or name.endswith(_ENDINGS) or name.startswith(_BEGINNINGS)


def is_secret_folder(path: str) -> bool:
    path = path.lower().replace("\\", "/")
    return path.rpartition("/")[2] in _FOLDERS or path.endswith(_NESTED_FOLDERS)


def without_keys(text: str) -> str:
    """Blank every private key in a text. Lines and pages keep their numbers."""
    if _KEY_MARK not in text:
        return text
    return _KEY.sub(lambda key: _NOT_A_BREAK.sub("", key[0]), text)
