"""The names of private keys, .env files and password stores. Readers also know a key by its content."""

SECRET = "secret"

_NAMES = frozenset({
    ".envrc", ".netrc", "_netrc", ".pgpass", "pgpass.conf", ".my.cnf", ".git-credentials", ".npmrc",
    ".htpasswd", ".authinfo", ".vault-token", ".s3cfg", ".dockercfg", "credentials", "credentials.json",
    "credentials.toml", "rclone.conf", "logins.json", "logins-backup.json", "logins.csv", "key3.db",
    "login data", "wallet.dat", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
    "key4.db", ".pypirc",
})  # fmt: skip
_EXTENSIONS = frozenset({
    "env", "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdb", "kdbx", "psafe3", "1pif",
    "1pux", "keychain", "keychain-db", "keyring", "kwl", "gpg",
})  # fmt: skip
_BEGINNINGS = (".env.", ".env-", ".env_", "bitwarden_export", "lastpass_export", "1passwordexport")
_EXPORT_ENDING = "passwords.csv"
_COPY_EXTENSIONS = frozenset({"bak", "old", "orig", "backup", "gz", "bz2", "xz", "zst"})
_FOLDERS = frozenset({".ssh", ".gnupg", ".password-store", ".aws", ".azure", ".kube", ".docker"})
_NESTED_FOLDERS = ("/.config/gcloud", "/.config/gh", "/.local/share/keyrings", "/.local/share/kwalletd")


def is_secret_file(name: str) -> bool:
    name = name.lower().rstrip("~")
    stem, dot, extension = name.rpartition(".")
    if dot and extension in _COPY_EXTENSIONS:
        return is_secret_file(stem)
    if dot and extension in _EXTENSIONS:
        return True
    return name in _NAMES or name.startswith(_BEGINNINGS) or name.endswith(_EXPORT_ENDING)


def is_secret_folder(path: str) -> bool:
    path = path.lower().replace("\\", "/")
    return path.rpartition("/")[2] in _FOLDERS or path.endswith(_NESTED_FOLDERS)
