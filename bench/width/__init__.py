"""The sweep of `./run bench width`: each part yields cells, which cells.py judges."""
