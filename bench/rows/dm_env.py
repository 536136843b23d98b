"""dm_env_rpc beside the example server of its own package, with that package's clients.

The example is not in the wheel: set DM_ENV_RPC_EXAMPLES to the folder `examples` of the
package's repository.
"""

import functools
import os
import sys

from processes import BENCH, run_workload, serving, serving_rlserve
from side_by_side import Goal, Row, Sample, Trial

STEPS = 4000


def step(client: str, server: str, trial: Trial) -> Sample:
    examples = os.environ.get("DM_ENV_RPC_EXAMPLES")
    if not examples:
        raise RuntimeError(__doc__)
    example = sys.executable, BENCH / "workloads/dm_env_catch.py", "serve", examples
    steps = trial.size(STEPS)
    with serving_rlserve() if server == "rlserve" else serving(*example) as (_, address):
        _, result = run_workload("dm_env_catch", client, server, address, steps)
    note = f"{steps / result['seconds']:,.0f} steps/s, {result['episodes']:,} episodes"
    return Sample(1e6 * result["seconds"] / steps, note)


ROWS = [
    Row(
        name=f"dm-env-{client}",
        work=f"A step of Catch through `{through}`",
        ours=functools.partial(step, client, "rlserve"),
        peers={"The example server": functools.partial(step, client, "example")},
        goals=[Goal(2)],
        unit="us",
        by_default=False,
    )
    for client, through in (("connection", "Connection.send"), ("adaptor", "DmEnvAdaptor"))
]
