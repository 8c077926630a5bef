import base64

import pytest

SECRETS = {"REGISTRY_PASSWORD": "pull me #7 'twice'", "DB_PASSWORD": "led ger's\\ #42$"}


@pytest.fixture(scope="session", autouse=True)
def secrets():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SECRETS.items():
            patch.setenv(name, value)
        yield SECRETS


@pytest.fixture(scope="session")
def assert_hidden():
    def check(secret, output):
        """Also its start, in case the rest was escaped, and in base64, wherever in a longer text it starts."""
        assert "TASK [" in output and "SSH: EXEC" in output
        data = secret.encode()
        encoded = (base64.b64encode(data[start:][: (len(data) - start) // 3 * 3]).decode() for start in range(3))
        assert [form for form in (secret, secret[:7], *encoded) if form in output] == []

    return check
