"""Telling when gRPC has been carried across a fork."""

import functools
import os

from rlserve.errors import failed_precondition


@functools.cache
def _first_user_of_grpc() -> int:
    return os.getpid()


def is_forked() -> bool:
    """Whether this is a fork of a process that used gRPC, whose threads and locks it lacks."""
    return os.getpid() != _first_user_of_grpc()


def refuse_fork() -> None:
    if is_forked():
        raise failed_precondition(
            "this process was forked from one that had used rlserve, and gRPC does not survive a "
            'fork: start processes with multiprocessing.get_context("spawn") and connect in each'
        )
