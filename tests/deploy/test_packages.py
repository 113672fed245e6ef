"""What `cmake --install` and deploy/package make from the build in $DELTAQ_BUILD."""

import gzip
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from harness.paths import BUILD, ROOT
from job import Job, do_main_job, foreign_libraries, output


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output("cmake", "--install", BUILD, "--prefix", "first", cwd=folder)
    manifest = {
        (folder / line).resolve() for line in (BUILD / "install_manifest.txt").read_text().splitlines()
    }
    assert manifest == {path for path in folder.rglob("*") if path.is_file()}
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    output("dpkg-deb", "--extract", *BUILD.glob("packages/*.deb"), folder)
    return folder / "usr"


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    output("tar", "-xf", *BUILD.glob("packages/*.tar.gz"), "-C", folder, "--strip-components=1")
    return folder


@pytest.fixture(params=["installed", "deb", "tarball"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_it_does_the_main_job(kafka, prefix, tmp_path):
    do_main_job(kafka, prefix, tmp_path)


def test_nothing_leads_back_to_the_build(prefix):
    assert all(path.startswith("/usr/lib/") for path in foreign_libraries(prefix))
    conda = re.search(r"^DELTAQ_PREFIX:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
    for library in prefix.glob("lib/deltaq/*"):
        assert not conda or conda.encode() not in library.read_bytes(), library


def test_the_deb_depends_on_what_it_does_not_carry(deb):
    depends = output("dpkg-deb", "--field", *BUILD.glob("packages/*.deb"), "Depends")
    assert "libjansson" in depends
    assert ("librdkafka" in depends) != (deb / "lib/deltaq/librdkafka.so.1").exists()


def test_the_tarball_needs_only_the_c_library(tarball):
    names = {Path(path).name.split(".")[0] for path in foreign_libraries(tarball)}
    assert names <= {"libc", "libm", "libdl", "libpthread", "librt", "libresolv"}


def test_bundled_libraries_have_their_licences(tarball):
    folders = [path for path in (tarball / "share/doc/deltaq/licences").iterdir() if path.is_dir()]
    for word in ("rdkafka", "rocksdb", "simdjson", "glib", "jansson", "microhttpd", "stdc"):
        assert any(word in folder.name for folder in folders), word
    for folder in folders:
        assert {path.name for path in folder.iterdir()} > {"ORIGIN"}


def test_the_tarball_finds_the_odbc_drivers_of_the_system(kafka, tarball, tmp_path):
    job = Job(kafka, tarball / "share/deltaq/example", tmp_path)
    job.deltaq = lambda *arguments: output(
        tarball / "bin/deltaq", *arguments, cwd=job.folder, env=job.environment
    )
    job.check_odbc({"connection": "Driver=SQLite3;Database=:memory:"})


def test_the_bundled_openssl_trusts_the_system(tarball):
    # In a process of its own, since this one has loaded another OpenSSL.
    script = (
        "import ctypes, sys; ask = ctypes.CDLL(sys.argv[1]).X509_get_default_cert_dir;"
        "ask.restype = ctypes.c_char_p; print(ask().decode(), end='')"
    )
    folder = output(sys.executable, "-c", script, tarball / "lib/deltaq/libcrypto.so.3")
    assert os.path.realpath(folder) == "/etc/ssl/certs"


def test_the_man_page_has_every_command_and_option(deb):
    page = deb / "share/man/man1/deltaq.1.gz"
    environment = os.environ | {"MANWIDTH": "80", "LC_ALL": "C.UTF-8"}
    shown = subprocess.run(
        ["man", "--warnings=w", "-l", page], env=environment, capture_output=True, text=True, check=True
    )
    assert shown.stderr == ""
    reference = (ROOT / "docs/commands.md").read_text()
    names = re.findall(r"^## (deltaq .*)", reference, re.M) + re.findall(r"^\| `(--[a-z-]+)", reference, re.M)
    assert len(names) > 100
    assert [name for name in names if name not in shown.stdout] == []
    assert gzip.decompress(page.read_bytes()).isascii()


# Each types $LINE and a tab into the shell, and prints the line that results.
BASH = """
    zpty shell bash --norc -i
    zpty -w shell "source $SHARE/bash-completion/completions/deltaq"
"""
ZSH = """
    zpty shell zsh -f -i
    zpty -w shell "fpath=($SHARE/zsh/vendor-completions \\$fpath)"
    zpty -w shell "autoload compinit; compinit -uD; bindkey -e"
"""
TYPE = """
    zpty -w shell 'echo REA""DY'
    zpty -r shell said '*READY*'
    zpty -w shell "$LINE"$'\\t\\005 END\\001printf "<%s>" '
    zpty -r shell said '*<END>*'
    print -r -- "$said"
"""


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("deltaq held ret", "retry"),
        ("deltaq request order_item --format=js", "--format=jsonl"),
        ("deltaq run ord", "orders"),
        ("deltaq post orders cre", "created.jsonl"),
    ],
)
def test_shells_complete(deb, tmp_path, shell, line, word):
    environment = {"PATH": f"{deb}/bin:/usr/bin:/bin", "HOME": tmp_path, "TERM": "dumb", "LINE": line}
    options = {"env": environment | {"SHARE": deb / "share"}, "cwd": deb / "share/deltaq/example"}
    if shell == "fish":
        script = "source $SHARE/fish/vendor_completions.d/deltaq.fish; complete -C $LINE"
        assert output("fish", "--no-config", "-c", script, **options).split() == [word]
    else:
        script = "zmodload zsh/zpty" + {"bash": BASH, "zsh": ZSH}[shell] + TYPE
        assert f"<{word}><END>" in output("zsh", "-f", "-c", script, **options)


def test_systemd_accepts_the_unit(deb, tmp_path):
    unit = (deb / "lib/systemd/system/deltaq.service").read_text()
    path = tmp_path / "deltaq.service"
    path.write_text(unit.replace("ExecStart=deltaq", f"ExecStart={shlex.quote(str(deb / 'bin/deltaq'))}"))
    said = subprocess.run(
        ["systemd-analyze", "verify", path],
        env=os.environ | {"MANPATH": str(deb / "share/man")},
        capture_output=True,
        text=True,
        check=False,
    )
    # It only warns of a key that it does not know.
    assert (said.returncode, said.stdout + said.stderr) == (0, "")
