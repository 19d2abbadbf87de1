"""Keeping hold of tasks."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")
Tasks = set[asyncio.Task[Any]]


def tracked(tasks: Tasks, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    """Start a task that is in a set for as long as it runs."""
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
