import pytest

from muster.subjects.images.host.image_seal import secrets

KEY = "-----BEGIN OPENSSH {0} KEY-----\n{1}\n-----END OPENSSH {0} KEY-----\n".format("PRIVATE", "A" * 64)


def put(root, path, text):
    file = root / path.lstrip("/")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.mark.parametrize(
    ("path", "text", "what"),
    [
        ("/etc/munge/munge.key", "x", "a munge key"),
        ("/etc/ssh/ssh_host_ed25519_key", "x", "an SSH host key"),
        ("/etc/machine-id", "0123", "a machine id"),
        ("/opt/tool/deploy", KEY, "a private key"),
        ("/etc/shadow", "root:$y$j9T$abc:1::::::\n", "a password"),
        ("/etc/apt/sources.list.d/a.list", "deb https://me:pw@example.org/ ./\n", "a URL with a password"),
        ("/root/.netrc", "machine a", "logins"),
    ],
)
def test_a_secret_is_found_unless_the_file_allows_it(tmp_path, path, text, what):
    put(tmp_path, path, text)
    assert secrets(str(tmp_path)) == [f"{path} holds {what}"]
    assert secrets(str(tmp_path), [f"{path[:-1]}*"]) == []


def test_what_only_resembles_one_is_not(tmp_path):
    put(tmp_path, "/etc/machine-id", "")
    put(tmp_path, "/etc/shadow", "root:*:1::::::\nada:!:1::::::\n")
    put(tmp_path, "/opt/lib/parser.py", f"START = {KEY.splitlines()[0]!r}\n")
    assert secrets(str(tmp_path)) == []
