"""Prints ten years of a warehouse's books as CSV, in place of those that you would have."""

import csv
import sys

from warehouse import TRUCK, Info, Observation, Warehouse


def columns(prefix: str, observation: Observation, info: Info) -> dict[str, int]:
    return {
        f"{prefix}observation.weekday": observation["weekday"],
        f"{prefix}observation.stock": int(observation["stock"][0]),
    } | {f"{prefix}mask.{order}": int(legal) for order, legal in enumerate(info["action_mask"])}


def main() -> None:
    warehouse, rows = Warehouse(), []
    for month in range(130):
        (observation, info), truncated = warehouse.reset(seed=month), False
        while not truncated:
            # The manager tops the stock up to a level, but not always the same one.
            level = int(warehouse.np_random.integers(2, 9))
            order = min(max(level - warehouse.stock, 0), TRUCK)
            row = {"episode": month, **columns("", observation, info), "action": order}
            observation, profit, terminated, truncated, info = warehouse.step(order)
            ends = {"terminated": int(terminated), "truncated": int(truncated)}
            rows.append(row | {"reward": profit} | columns("next_", observation, info) | ends)
    writer = csv.DictWriter(sys.stdout, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main()
