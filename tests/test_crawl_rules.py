"""What a crawl leaves out, and what `why` and `status` say of it."""

import os
from types import SimpleNamespace

import pytest
from crawling import Home, changes, posix_only

from peafly.crawl.run import crawl
from peafly.errors import InputError, NoIndexError
from peafly.folders import flags, listing
from peafly.store.store import Store


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def test_each_skip_is_counted_and_explained_by_the_same_cause(home):
    left_out = {
        ".hidden.txt": "hidden",
        ".config/a.txt": "hidden",
        "debug.log": "ignored",
        "sub/build/out.txt": "ignored",
        "node_modules/x/a.js": "dependency folder",
        "myenv/lib/a.py": "dependency folder",
        "Drafts/a.txt": "excluded",
        "id_rsa": "secret",
    }
    home.write_all(*left_out, "a.txt", "sub/keep.log", "myenv/pyvenv.cfg")
    home.write("../.gitignore", "a.txt")
    home.write(".gitignore", b"\xef\xbb\xbf*.log\r\n# a.txt\r\n")
    home.write("sub/.ignore", "!keep.log\n/build/\n".encode("utf-16"))
    home.write("photo.bin", bytes(range(256)) * 8)
    first = home.crawl(exclude=["drafts"])
    assert home.indexed() == ["a.txt", "sub/keep.log"]
    counts = {"hidden": 4, "ignored": 2, "dependency folder": 2, "excluded": 1, "secret": 1, "binary file": 1}
    assert first.skipped == home.refresh().skipped == home.sources()[0].skipped == counts
    assert {name: home.why(name).cause for name in left_out} == left_out
    assert f"*.log in {home.notes / '.gitignore'}" in home.why("debug.log").reason
    assert home.why("photo.bin").cause == "binary file"
    assert home.why("a.txt").indexed and home.why("a.txt").when
    assert (home.sources()[0].files, home.sources()[0].size) == (2, first.bytes_read)


def test_why_for_what_no_rule_keeps_out(home):
    home.write_all("a.txt", "b.txt", "../elsewhere.txt")
    home.crawl()
    home.write("a.txt", "edited")
    (home.notes / "b.txt").unlink()
    home.write("new.txt")
    assert "changed since" in home.why("a.txt").reason
    assert "vanished since" in home.why("b.txt").reason
    assert "not been crawled yet" in home.why("new.txt").reason
    assert "does not exist" in home.why("nothing.txt").reason
    assert home.why("../elsewhere.txt").cause == "outside every source"
    assert "2 indexed files" in home.why("").reason


def test_options_are_remembered_until_they_are_given_again(home):
    home.write_all("a.md", "B.MD", "c.txt", ".d.md", "skip/e.md", "f.md")
    home.write(".gitignore", "f.md")
    home.crawl(include=["*.md"], exclude=["skip"], hidden=True, no_ignore=True)
    assert changes(home.refresh()) == changes(home.crawl()) == (0, 0, 0, 4)
    assert home.indexed() == [".d.md", "B.MD", "a.md", "f.md"]
    home.crawl(include=[""], hidden=False, no_ignore=False)
    assert home.indexed() == ["B.MD", "a.md", "c.txt"]
    home.refresh(exclude=["c.*"])
    assert home.indexed() == ["B.MD", "a.md"]


def test_an_exclusion_adds_to_the_earlier_ones_until_they_are_cleared(home):
    home.write_all("a.pdf.txt", "mail/b.txt", "c.txt")
    home.crawl(exclude=["a.*"])
    home.crawl(exclude=["mail"])
    assert home.indexed() == ["c.txt"]
    with pytest.raises(InputError, match="Name the source"):
        home.refresh(exclude=[""])
    home.crawl(exclude=["", "c.txt"])
    assert home.indexed() == ["a.pdf.txt", "mail/b.txt"]


def test_an_inner_source_excludes_for_the_outer_one_too(home):
    home.write_all("code/src/a.txt", "code/b.log", "code/.c.log", "code/.old/d.log", "code/.old/e.txt", "f.log")
    home.crawl(hidden=True)
    assert home.crawl("code", exclude=["src", "*.log"]).notices == []
    home.refresh()
    assert home.indexed() == ["code/.old/e.txt", "f.log"]
    assert {home.why(name).cause for name in ("code/src/a.txt", "code/.c.log", "code/.old/d.log")} == {"excluded"}


def test_an_exclusion_that_another_source_escapes_is_pointed_out(home):
    home.write_all("code/a.log", "mail/b.txt", "c.log")
    home.crawl("", "code", "mail")
    inside, itself = home.crawl(exclude=["*.log", "mail"]).notices
    assert home.indexed() == ["code/a.log", "mail/b.txt"]
    assert "--exclude '*.log'" in inside and "peafly forget" in itself
    assert home.refresh(exclude=["*.log"]).notices == []
    assert home.indexed() == ["mail/b.txt"]


def test_a_glob_that_the_shell_expanded_is_pointed_out(home, monkeypatch):
    home.write_all("a.log", "b.log", "c.log", "d.txt")
    monkeypatch.chdir(home.notes)
    [notice] = home.crawl("", "b.log", "c.log", exclude=["a.log"]).notices
    assert "--exclude '*.log'" in notice
    assert home.crawl("", "d.txt", exclude=["a.log"]).notices == []


def test_gits_own_exclude_file_is_the_weakest_ignore_file(home):
    home.write_all("repo/scratch.txt", "repo/kept.txt", "scratch.txt")
    home.write("repo/.git/info/exclude", "/scratch.txt\nkept.txt\n")
    home.write("repo/.gitignore", "!kept.txt\n")
    home.crawl()
    assert home.indexed() == ["repo/kept.txt", "scratch.txt"]
    assert home.why("repo/scratch.txt").cause == "ignored"


def test_stores_of_secrets_stay_out_and_documents_about_them_do_not(home):
    stores = [
        "terraform.tfstate",
        "terraform.tfstate.backup",
        "terraform.tfstate.1700000000.backup",
        "secrets.yaml",
        "app-secrets.prod.json",
        ".secrets.toml",
        "client_secret_123.json",
        "Passwords.txt",
        "github-recovery-codes.txt",
        "Backup-codes-ann.txt",
        ".bash_history",
        ".zsh_history.old",
        ".mysql_history",
        ".Rhistory",
        "fish_history",
    ]
    documents = [
        "secrets.py",
        "secrets.html",
        "secrets.rst.txt",
        "secretary.json",
        "weak-passwords.txt",
        "passwords.md",
        "recovery-codes.md",
        "error-codes.txt",
        "history.txt",
        "family_history",
        "HISTORY",
        "tfstate.md",
    ]
    home.write_all(*stores, *documents)
    assert home.crawl(hidden=True).skipped == {"secret": len(stores)}
    assert home.indexed() == sorted(documents)


def test_no_other_index_is_indexed(home):
    home.write_all("a.txt", "plans/current")
    crawl(Store(home.notes / "other"), [home.notes / "a.txt"])
    home.write("other/history", "past queries")
    assert home.crawl().skipped == {"another index": 1}
    assert len(home.crawl("other", "other/history").notices) == 2
    assert home.indexed() == ["a.txt", "plans/current"]
    assert home.why("other/history").cause == "another index"


def test_a_path_works_as_a_pattern(home, monkeypatch):
    home.write_all("one/a.txt", "two [x]/a.txt", "three/a.txt", "four/one/a.txt")
    monkeypatch.chdir(home.path)
    home.crawl(exclude=["notes/one", str(home.notes / "two [x]"), "./three"])
    assert home.indexed() == ["four/one/a.txt"]


def test_a_maildir_keeps_its_dot_folders(home):
    home.write_all("mail/cur/1", "mail/.Sent/cur/2", "mail/.notmuch/3")
    home.crawl()
    assert home.indexed() == ["mail/.Sent/cur/2", "mail/cur/1"]


def test_the_index_is_not_indexed(home):
    home.write("a.txt")
    home.store = Store(home.notes / "index")
    assert home.crawl().skipped == {"the index itself": 1}
    assert home.indexed() == ["a.txt"]


@posix_only
def test_secrets_stay_out_with_hidden_behind_links_and_when_named(home):
    secrets = [".env", ".env.local", "prod.ENV", "id_rsa.bak", "tls.key", ".ssh/work", ".password-store/bank"]
    home.write_all(*secrets, "a.txt", "../.aws/config", "../.env", "../.gnupg/x")
    home.write("innocent.txt", "-----BEGIN RSA PRIVATE KEY-----\n" + ("QUJD" * 16 + "\n") * 20)
    (home.notes / "one.txt").symlink_to(home.path / ".env")
    (home.notes / "two.txt").symlink_to(home.path / ".aws/config")
    (home.notes / "three.txt").symlink_to(".env")
    assert home.crawl(hidden=True).skipped == {"secret": len(secrets) + 4}
    assert len(home.crawl("tls.key", "../.gnupg", "one.txt", include=["*"]).notices) == 3
    assert home.indexed() == ["a.txt"]
    assert {home.why(name).cause for name in [*secrets, "one.txt", "two.txt", "innocent.txt"]} == {"secret"}
    home.crawl("tls.key", include=["tls.key"])
    assert home.indexed() == ["a.txt", "tls.key"]


@posix_only
def test_links_loops_and_pipes(home):
    home.write_all("sub/a.txt", "../outside/b.txt", "../outside/c.txt")
    links = {
        "file": "../outside/b.txt",
        "twin": "sub/a.txt",
        "out": "../outside",
        "sub/up": "..",
        "self": "self",
    }
    for name, target in (links | {"to-pipe": "pipe"}).items():
        (home.notes / name).symlink_to(target)
    os.mkfifo(home.notes / "pipe")
    os.mkfifo(home.notes / "sub/.gitignore")
    report = home.crawl()
    assert home.indexed() == ["file", "sub/a.txt"]
    assert {home.name(failure.location): failure.cause for failure in report.failures} == {
        "out": "link to a folder outside",
        "self": "broken link",
    }
    assert report.skipped["pipe, socket or device"] == report.skipped["link within the sources"] == 2
    assert home.why("twin").indexed and home.why("file").indexed
    assert home.why("out").cause == "link to a folder outside"
    assert home.why("pipe").cause == "pipe, socket or device"
    home.write("../outside/b.txt", "edited")
    home.refresh()
    assert home.texts()["file"] == "edited"


def test_placeholders_are_known_by_the_flags_of_windows_and_macos():
    assert flags.is_placeholder(SimpleNamespace(st_file_attributes=0x400020))
    assert flags.is_placeholder(SimpleNamespace(st_flags=0x40000020))
    assert not flags.is_placeholder(SimpleNamespace(st_file_attributes=0x20, st_flags=0x20))


@posix_only
def test_a_placeholder_is_not_read_and_an_evicted_file_stays(home, monkeypatch):
    # Only a cloud drive can set the real flags, so the execute bit stands in for them.
    monkeypatch.setattr(listing, "HAS_FLAGS", True)
    monkeypatch.setattr(listing, "is_placeholder", lambda status: status.st_mode & 0o100)
    remote, local = home.write("remote.txt"), home.write("local.txt")
    remote.chmod(0o700)
    home.crawl()
    local.chmod(0o700)
    assert home.refresh().skipped == {"cloud placeholder": 1}
    assert home.indexed() == ["local.txt"]
    remote.chmod(0o600)
    assert changes(home.refresh()) == (1, 0, 0, 1)


def test_bad_arguments_create_nothing(home):
    with pytest.raises(InputError, match="nowhere"):
        home.crawl("", "nowhere")
    with pytest.raises(InputError, match="--max-pages"):
        home.crawl(max_pages=0)
    with pytest.raises(InputError):
        crawl(home.store, [""])
    with pytest.raises(NoIndexError):
        home.refresh()
    assert not home.store.folder.exists()
