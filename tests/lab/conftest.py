import pytest

from muster.lab import Lab, state


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """One that has not been started."""
    monkeypatch.setattr(state, "LABS", tmp_path / "labs")
    return Lab(tmp_path / "config.yml")
