"""Runs pens in processes of their own. One that dies is started again, and resumes."""

import logging
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from importlib.util import find_spec
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import Any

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


def run_here(jobs: Jobs, share: int) -> Iterator[Outcome]:
    """In the order in which they finish."""

    def attempt(name: str) -> Outcome:
        for _ in range(1 + RETRIES):
            with ProcessPoolExecutor(1, get_context("spawn"), _end_with_parent) as process:
                try:
                    return name, process.submit(analyze_pen, jobs[name], share).result()
                except BrokenProcessPool:
                    continue
        return name, DIED

    pool = ThreadPoolExecutor(max(1, cores.usable_cores() // share))
    try:
        yield from (done.result() for done in as_completed([pool.submit(attempt, name) for name in jobs]))
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """Left running, a worker would hold its pen's folder against the command that resumes."""

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=wait, daemon=True).start()


def require_ray(address: str) -> None:
    if not find_spec("ray"):
        raise InputError('--ray needs Ray. In your clone of lb-plugins: pip install ".[ray]"')
    if address == "local":
        raise InputError(
            "--ray takes the address of a running cluster. For this machine alone, leave it out."
        )


def run_on_ray(jobs: Jobs, share: int, gpus: float, address: str) -> Iterator[Outcome]:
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
            (done,), _ = ray.wait(list(running))
            try:
                failure = ray.get(done)
            except ray.exceptions.RayError as error:
                failure = DIED if isinstance(error, ray.exceptions.WorkerCrashedError) else describe(error)
            yield running.pop(done), failure
    finally:
        ray.shutdown()
