"""The versions that a stored result or model came from."""

import platform
import sys

from gmmtex import __version__


def versions() -> dict[str, str]:
    libraries = {"numpy": "numpy", "numba": "numba", "opencv": "cv2", "torch": "torch"}
    loaded = {name: sys.modules[m].__version__ for name, m in libraries.items() if m in sys.modules}
    return {"gmmtex": __version__, "python": platform.python_version(), **loaded}
