"""rltools_build.py ALGORITHM ENV BACKEND SETTINGS.json: compiles rltools_loop/, and says where to.

ALGORITHM is ppo or sac, ENV is Pendulum, CartPole or Acrobot, and BACKEND is MKL, OpenBLAS or none.
The headers, the loop's configuration, its defaults and MKL's flags are those of the `rltools`
package. Programs are kept in the Python environment, and made again if anything changes.
"""

import hashlib
import inspect
import json
import os
import string
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import rltools
from rltools.src.link_mkl import link_mkl

PACKAGE = Path(rltools.__file__).parent
SOURCES = Path(__file__).resolve().with_name("rltools_loop")
OPENBLAS_FLAGS = ["-DRL_TOOLS_BACKEND_ENABLE_OPENBLAS", "-lopenblas"]


def configuration(algorithm: str, settings: dict[str, Any]) -> str:
    parameters = inspect.signature(getattr(rltools, algorithm.upper())).parameters
    if unknown := set(settings) - set(parameters):
        sys.exit(f"RLtools's {algorithm} has no setting {', '.join(unknown)}")
    values = {name: parameter.default for name, parameter in parameters.items()}
    values |= {"STEP_LIMIT": 10**9, **settings}  # The program counts the steps itself.
    words = {name: json.dumps(values[name]).strip('"') for name in values if name.isupper()}
    template = (PACKAGE / "interface/algorithms" / algorithm / "template.h").read_text()
    return string.Template(template).substitute(words)


def build(header: str, env: str, backend: str) -> Path:
    flags = ["-std=c++17", "-Ofast", "-march=native", f"-I{PACKAGE}/external/rl_tools/include"]
    flags += ["-DRL_TOOLS_MODULE_NAME=training", f"-DENVIRONMENT_NAME={env}"]
    if backend != "none":
        flags.append("-DRL_TOOLS_DISABLE_UNALIGNED_MEMORY_ALLOCATIONS")
        flags += {"MKL": link_mkl()[1], "OpenBLAS": OPENBLAS_FLAGS}[backend]
    if backend == "MKL" and "-DRL_TOOLS_BACKEND_ENABLE_MKL" not in flags:
        sys.exit("MKL is not installed")
    inputs = [header, flags, [file.read_text() for file in sorted(SOURCES.iterdir())]]
    program = Path(sys.prefix, "rltools", hashlib.sha256(repr(inputs).encode()).hexdigest()[:16])
    if not program.exists():
        program.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            Path(folder, "loop_core_config.h").write_text(header)
            command = ["g++", f"{SOURCES}/main.cpp", f"-I{folder}", *flags, "-o", f"{folder}/made"]
            subprocess.run(command, check=True)
            os.replace(f"{folder}/made", program)
    return program


if __name__ == "__main__":
    algorithm, env, backend, settings = sys.argv[1:]
    header = configuration(algorithm, json.loads(Path(settings).read_text()))
    print(json.dumps(str(build(header, env, backend))))
