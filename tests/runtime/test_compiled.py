import shutil
import subprocess
import sys
from pathlib import Path

import gmmtex

CALLER = "from gmmtex.runtime.compiled import kernel\nfrom gmmtex.callee import value\n@kernel\ndef call(): return value()"
PROGRAM = "import logging; logging.basicConfig(level='INFO'); from gmmtex.caller import call; print(call())"


def test_a_kernel_compiles_once_with_a_notice_and_again_when_its_callee_changes(tmp_path):
    (package := tmp_path / "gmmtex").mkdir()
    for name in "__init__.py", "compiled.py":
        shutil.copy(Path(gmmtex.__file__).with_name(name), package)
    (package / "caller.py").write_text(CALLER)
    seen = []
    for value in 1, 1, 22:
        (package / "callee.py").write_text(
            f"from gmmtex.runtime.compiled import inlined\n@inlined\ndef value(): return {value}"
        )
        done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
        seen.append((done.stdout, "Compiling" in done.stderr))
    assert seen == [("1\n", True), ("1\n", False), ("22\n", True)]
