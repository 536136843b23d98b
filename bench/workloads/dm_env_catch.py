"""Catch on a board of 10 by 10, over dm_env_rpc.

dm_env_catch.py serve EXAMPLES: serves the example in that folder of the dm_env_rpc repository.
dm_env_catch.py connection|adaptor rlserve|example ADDRESS STEPS: steps it through that client.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
from dm_env_rpc.v1 import connection, dm_env_adaptor, dm_env_rpc_pb2, dm_env_rpc_pb2_grpc
from dm_env_rpc.v1.spec_manager import SpecManager


def serve(examples: str) -> None:
    sys.path.append(examples)
    import catch_environment

    server = grpc.server(ThreadPoolExecutor(max_workers=1))
    service = catch_environment.CatchEnvironmentService()
    dm_env_rpc_pb2_grpc.add_EnvironmentServicer_to_server(service, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(json.dumps({"grpc": f"127.0.0.1:{port}"}), flush=True)
    server.wait_for_termination()


def step(client: str, server: str, address: str, steps: int) -> None:
    link = connection.Connection(grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]))
    settings = {"env": "Catch-v0", "columns": 10} if server == "rlserve" else {}
    world = dm_env_adaptor.create_world(link, settings)
    specs = link.send(dm_env_rpc_pb2.JoinWorldRequest(world_name=world)).specs
    action = {spec.name: 1 for spec in specs.actions.values()}
    env = dm_env_adaptor.DmEnvAdaptor(link, specs)
    request = dm_env_rpc_pb2.StepRequest(
        actions=SpecManager(specs.actions).pack(action), requested_observations=specs.observations
    )
    start = time.perf_counter()
    if client == "adaptor":
        episodes = sum(env.step(action).last() for _ in range(steps))
    else:
        episodes = sum(link.send(request).state == dm_env_rpc_pb2.TERMINATED for _ in range(steps))
    print(json.dumps({"seconds": time.perf_counter() - start, "episodes": episodes}))


if sys.argv[1] == "serve":
    serve(sys.argv[2])
else:
    step(sys.argv[1], sys.argv[2], sys.argv[3], int(sys.argv[4]))
