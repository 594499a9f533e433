"""What a sample is, how samples are split, batched and read out, and where a trigger goes."""

from graphward.tasks.graph import GraphTask
from graphward.tasks.link import LinkTask
from graphward.tasks.node import NodeTask
from graphward.tasks.task import Task

TASKS: dict[str, Task] = {task.name: task for task in (NodeTask(), GraphTask(), LinkTask())}
