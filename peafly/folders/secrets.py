"""The names of keys, .env files, password stores and shell histories. Readers also know a key by its content."""

import re

SECRET = "secret"

_NAMES = frozenset({
    ".envrc", ".netrc", "_netrc", ".pgpass", "pgpass.conf", ".my.cnf", ".git-credentials", ".npmrc",
    ".htpasswd", ".authinfo", ".vault-token", ".s3cfg", ".dockercfg", "credentials", "credentials.json",
    "credentials.toml", "rclone.conf", "logins.json", "logins-backup.json", "logins.csv", "key3.db",
    "login data", "wallet.dat", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
    "key4.db", ".pypirc", "passwords", ".secrets", ".histfile", "fish_history", "consolehost_history.txt",
    ".dbshell", ".viminfo", ".lesshst",
})  # fmt: skip
_EXTENSIONS = frozenset({
    "env", "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdb", "kdbx", "psafe3", "1pif",
    "1pux", "keychain", "keychain-db", "keyring", "kwl", "gpg", "tfstate",
})  # fmt: skip
_BEGINNINGS = (".env.", ".env-", ".env_", "bitwarden_export", "lastpass_export", "1passwordexport")
_EXPORT_ENDING = "passwords.csv"
# Only data formats, and whole names where the word is common: secrets.py and weak-passwords.txt are documents.
_STORES = re.compile(
    r"""(.*[-_.])?secrets?(\.\w+)?\.(ya?ml|json|toml|ini|properties|tfvars)
    | (client_secret|service[-_]?account).*\.json
    | (my[-_ ]?)?passwords?\.(txt|json|ya?ml|xlsx?|ods)
    | .*(recovery|backup)[-_ ]?codes.*\.(txt|csv|pdf)
    | .*\.tfstate\.\d+
    | \.[\w.-]*history([-_.]\d.*)?""",
    re.VERBOSE,
)
_STORE_WORDS = re.compile("secret|account|password|codes|tfstate|history")
"""Rules out most names in a fraction of the time."""
_COPY_EXTENSIONS = frozenset({"bak", "old", "orig", "backup", "gz", "bz2", "xz", "zst"})
_FOLDERS = frozenset({
    ".ssh", ".gnupg", ".password-store", ".aws", ".azure", ".kube", ".docker", ".bash_sessions", ".zsh_sessions",
})  # fmt: skip
_NESTED_FOLDERS = ("/.config/gcloud", "/.config/gh", "/.local/share/keyrings", "/.local/share/kwalletd")


def is_secret_file(name: str) -> bool:
    name = name.lower().rstrip("~")
    stem, dot, extension = name.rpartition(".")
    if dot and extension in _COPY_EXTENSIONS:
        return is_secret_file(stem)
    if dot and extension in _EXTENSIONS:
        return True
    if _STORE_WORDS.search(name) and _STORES.fullmatch(name):
        return True
    return name in _NAMES or name.startswith(_BEGINNINGS) or name.endswith(_EXPORT_ENDING)


def is_secret_folder(path: str) -> bool:
    path = path.lower().replace("\\", "/")
    return path.rpartition("/")[2] in _FOLDERS or path.endswith(_NESTED_FOLDERS)
