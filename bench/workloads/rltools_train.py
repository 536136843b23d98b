"""rltools_train.py ALGORITHM BACKEND SEED SETTINGS: RLtools on its own C++ Pendulum.

ALGORITHM is SAC or PPO, BACKEND is mkl, blas or none, and SETTINGS is a JSON object of the
algorithm's arguments. The package compiles them with -O3 -march=native -ffast-math at first use.
The seconds that this prints leave out that and Python's start.
"""

import json
import os
import sys
import time
import zlib
from pathlib import Path

algorithm, backend, seed, settings = sys.argv[1:]
if backend != "mkl":  # The package reads this when it is imported.
    os.environ["RL_TOOLS_DISABLE_MKL"] = "1"

import rltools  # noqa: E402

folder = Path(__file__).resolve().with_name("rltools_pendulum")
module = getattr(rltools, algorithm)(
    {"path": str(folder), "observation_dim": 3, "action_dim": 1},
    interface_name=f"{backend}_{zlib.crc32(f'{folder}{settings}'.encode())}",
    enable_evaluation=False,
    enable_blas=backend != "none",
    force_blas=backend != "none",
    **json.loads(settings),
)
start = time.perf_counter()
state = module.State(int(seed))
while not state.step():
    pass
print(json.dumps({"seconds": time.perf_counter() - start}))
