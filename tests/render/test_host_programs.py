import subprocess
import sys

import pytest

from muster.render.host_programs import SOURCE_ROOT, flat_package

MODULES = sorted(path for path in SOURCE_ROOT.glob("muster/**/host/*.py") if path.stem != "__init__")


def test_there_are_programs():
    assert len(MODULES) >= 9


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_a_program_is_shipped_with_all_that_it_imports(path, tmp_path):
    (tmp_path / "shipped").mkdir()
    for name, source in flat_package(path).items():
        (tmp_path / "shipped" / name).write_bytes(source)
    subprocess.run([sys.executable, "-BES", "-c", f"import shipped.{path.stem}"], cwd=tmp_path, check=True)
