"""Runs pens in processes of their own. One that dies is started again, and resumes."""

import logging
import os
from collections import Counter, deque
from collections.abc import Generator, Mapping
from contextlib import suppress
from importlib.util import find_spec
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection, wait
from threading import Thread
from typing import Any, cast

import lb_plugins
from lb_plugins import cores
from lb_plugins.errors import InputError, describe
from lb_plugins.offline import SWITCHES

RETRIES = 3
DIED = f"Its process died {1 + RETRIES} times. Is there enough memory?"
Jobs = Mapping[str, dict[str, Any]]
Outcome = tuple[str, str | None]
"""A pen's name, and why it failed if it did."""


def analyze_pen(options: dict[str, Any], share: int) -> str | None:
    """What every worker runs, on its `share` of cores."""
    os.environ.update(SWITCHES | {cores.VARIABLE: str(share), "OMP_NUM_THREADS": str(share)})
    logging.getLogger("lb_plugins").setLevel(logging.ERROR)  # The study gathers the warnings.
    try:
        lb_plugins.analyze(**options)
    except (InputError, OSError) as error:
        return str(error)
    except Exception as error:  # One pen must not stop the others.
        return describe(error)
    return None


def run_here(jobs: Jobs, share: int) -> Generator[Outcome, None, None]:
    """In the order in which they finish."""
    waiting, running, deaths, spawn = deque(jobs), dict[Any, Any](), Counter[str](), get_context("spawn")
    try:
        while waiting or running:
            while waiting and len(running) < max(1, cores.usable_cores() // share):
                name, (answer, reply) = waiting.popleft(), spawn.Pipe(duplex=False)
                with reply:
                    process = spawn.Process(target=_work, args=(jobs[name], share, reply), name=name)
                    process.start()
                running[answer] = process
            for ready in wait(list(running), 0.2):  # Polars keeps Ctrl-C from ending an untimed wait.
                process = running.pop(ready)
                try:
                    yield process.name, cast(Connection, ready).recv()
                except EOFError:
                    deaths[process.name] += 1
                    if deaths[process.name] > RETRIES:
                        yield process.name, DIED
                    else:
                        waiting.appendleft(process.name)
                process.join()
    finally:
        for process in running.values():
            process.kill()


def _work(options: dict[str, Any], share: int, reply: Connection) -> None:
    def end_with_parent() -> None:
        """Left running, a worker would hold its pen's folder against the command that resumes."""
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=end_with_parent, daemon=True).start()
    with suppress(KeyboardInterrupt):
        reply.send(analyze_pen(options, share))


def require_ray(address: str) -> None:
    if not find_spec("ray"):
        raise InputError('--ray needs Ray. In your clone of lb-plugins: pip install ".[ray]"')
    if address == "local":
        raise InputError(
            "--ray takes the address of a running cluster. For this machine alone, leave it out."
        )


def run_on_ray(jobs: Jobs, share: int, gpus: float, address: str) -> Generator[Outcome, None, None]:
    """Every node needs lb-plugins, and the videos and the results under the same paths."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Ray cluster answers at {address}. Start one with `ray start --head`."
        ) from error
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if not any(node.get("CPU", 0) >= share and node.get("GPU", 0) >= gpus for node in nodes):
            raise InputError(f"No node at {address} has {share} cores and {gpus:g} GPUs for a pen.")
        task = ray.remote(num_cpus=share, num_gpus=gpus, max_retries=RETRIES, max_calls=1)(analyze_pen)
        running = {task.remote(options, share): name for name, options in jobs.items()}
        while running:
            for done in ray.wait(list(running), timeout=0.2)[0]:
                try:
                    failure = ray.get(done)
                except ray.exceptions.RayError as error:
                    failure = (
                        DIED if isinstance(error, ray.exceptions.WorkerCrashedError) else describe(error)
                    )
                yield running.pop(done), failure
    finally:
        ray.shutdown()
