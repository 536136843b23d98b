"""busy_client.py ADDRESS: prints a line, and steps a hosted environment until it is ended."""

import sys

import rlserve

with rlserve.connect(sys.argv[1]) as client:
    env = client.make("CartPole-v1")
    print("stepping", flush=True)
    while True:
        env.reset()
        while not any(env.step(0)[2:4]):
            pass
