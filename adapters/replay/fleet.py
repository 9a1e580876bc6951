"""Any number of sites, with their channels spread over processes or over a Dask cluster."""

import logging
import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from adapters.errors import InputError
from adapters.replay.output import Output, Send
from adapters.replay.plan import Plan, plan
from adapters.replay.tasks import Task
from adapters.site import Site
from adapters.summary.channel_result import ChannelResult
from adapters.summary.period import AskedPeriod
from adapters.summary.site import Summary

log = logging.getLogger(__name__)

_WORTH_PROCESSES = 50_000  # readings. Fewer are done here in about the time that it takes to start others


@dataclass
class Job:
    """One site's replay. It ends with a `summary` or an `error`."""

    name: str
    load: Callable[[], Site]
    files: list[Path]
    folder: Path
    report: bool = True
    sender: Callable[[Site], Send] | None = None
    period: Callable[[Site], AskedPeriod] = lambda _: AskedPeriod()
    index: str | None = None  # the address of its fleet's, from its own report
    summary: Summary | None = field(default=None, init=False)
    error: Exception | None = field(default=None, init=False)

    def start(self) -> tuple[Plan, Output]:
        site = self.load()
        if not (files := self.files or list(site.site.files)):
            raise InputError(f'{self.name} names no readings. Add files = ["campaign.csv"] under [site]')
        send = self.sender(site) if self.sender else None
        planned = plan(site, files, self.period(site))
        tasks = [replace(task, keep_drivers=bool(send), weighs_drivers=self.report) for task in planned.tasks]
        return replace(planned, tasks=tasks), Output(
            self.folder, planned.summary, self.report, send, self.index, site.plan
        )

    def fail(self, error: Exception) -> None:
        if not isinstance(error, InputError | OSError):
            log.error("%s failed", self.name, exc_info=error)
        self.error = error


class Workers(ExitStack):
    """Processes are started only for work that repays it."""

    def __init__(self, processes: int | None = None, scheduler: str | None = None) -> None:
        super().__init__()
        self.count = processes or len(getattr(os, "sched_getaffinity", lambda _: range(os.cpu_count() or 1))(0))
        self._scheduler = scheduler
        self._executor: Executor | None = None

    def __enter__(self) -> Self:
        if self._scheduler:
            try:
                from distributed import Client
            except ImportError:
                raise InputError('--scheduler needs Dask: install deformon with its extra, as in ".[dask]"') from None
            try:
                client = self.enter_context(Client(self._scheduler, timeout=15))  # type: ignore[no-untyped-call]
            except (OSError, ValueError) as error:
                raise InputError(f"no Dask scheduler answers at {self._scheduler}: {error}") from None
            self.count = max(sum(client.nthreads().values()), 2)
            self._executor = client.get_executor(pure=False)
        return super().__enter__()

    def submit(
        self, task: Task, is_small: bool, progress: Callable[[int], object]
    ) -> Callable[[], list[ChannelResult]]:
        """What gives the task's results when it is called."""
        if not self._executor and (is_small or self.count == 1):
            return partial(task.run, progress)
        if not self._executor:
            self._executor = pool = ProcessPoolExecutor(self.count, multiprocessing.get_context("spawn"))
            self.callback(pool.shutdown, cancel_futures=True)
        future: Future[list[ChannelResult]] = self._executor.submit(Task.run, task)
        future.add_done_callback(lambda _: progress(task.size))
        return future.result


def replay(jobs: list[Job], workers: Workers, progress: Callable[[int, int], object] = max) -> None:
    """One bad site does not stop the others. `progress` is told of more readings done, and of more to do."""
    running: deque[Callable[[], None]] = deque()
    for step in _steps(jobs, workers, progress):
        running.append(step)
        while len(running) > 2 * workers.count:
            running.popleft()()
    while running:
        running.popleft()()


def _steps(jobs: list[Job], workers: Workers, progress: Callable[[int, int], object]) -> Iterator[Callable[[], None]]:
    """Submit each task in turn, and yield what collects it."""
    for job in jobs:
        try:
            planned, output = job.start()
            progress(0, readings := sum(task.size for task in planned.tasks))
            is_small = len(jobs) == 1 and (len(planned.tasks) == 1 or readings < _WORTH_PROCESSES)
            for task in planned.tasks:
                wait = workers.submit(task, is_small, lambda done: progress(done, 0))
                yield partial(_collect, job, output, planned.notes, wait, task is planned.tasks[-1])
        except Exception as error:
            job.fail(error)


def _collect(
    job: Job, output: Output, notes: dict[str, list[str]], wait: Callable[[], list[ChannelResult]], last: bool
) -> None:
    if job.error:
        return
    try:
        for result in wait():
            output.add(result, notes.get(result.settings.name, []))
        job.summary = output.finish() if last else None
    except Exception as error:
        job.fail(error)
