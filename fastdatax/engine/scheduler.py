"""Hands a plan's tasks to the channels, until every group has ended."""

from collections import deque

from fastdatax.config.job import JobConfig
from fastdatax.engine import protocol
from fastdatax.engine.crew import Crew, Member
from fastdatax.engine.ledger import Ledger
from fastdatax.engine.plan import Plan
from fastdatax.engine.shared_memory import MemoryLayout, initialise_memory
from fastdatax.engine.transfer import Work


def schedule(work: Work, config: JobConfig, crew: Crew, ledger: Ledger) -> None:
    plan = work.plan
    crew.resize(len(plan.groups))
    ledger.begin(work, [member.pid for member in crew.members])
    # Each channel's first task is fixed, so a group that starts late is not robbed of all its work.
    queues = {
        member: deque(group.tasks[len(group.channels) :])
        for member, group in zip(crew.members, plan.groups, strict=True)
    }
    try:
        _start_groups(work, config, crew, ledger.tracing)
        running = set(crew.members)
        while running:
            match crew.next_request():
                case member, protocol.TaskWanted(channel):
                    task = _take_task(member, queues, ledger)
                    member.link.send(protocol.NextTask(channel, None if task is None else work.tasks[task]))
                case _, protocol.TaskDone():
                    ledger.tasks_done += 1
                case member, protocol.Ended():
                    running.discard(member)
    finally:
        crew.stop()


def _start_groups(work: Work, config: JobConfig, crew: Crew, tracing: bool) -> None:
    plan, settings = work.plan, config.core.transport.channel
    channels = [_channel_specs(work, index) for index in range(len(plan.groups))]
    memory = MemoryLayout.within(settings.byte_capacity, _lanes(plan))
    initialise_memory(crew.launcher.memory_fd, memory)
    interval = max(settings.flow_control_interval, 1) / 1000
    throttling = protocol.Throttling(config.setting.speed, settings.speed, interval)
    for member, specs in zip(crew.members, channels, strict=True):
        member.link.send(protocol.Start(specs, work.reader, work.writer, memory, throttling, tracing))


def _lanes(plan: Plan) -> list[int]:
    return [len(range(ring, plan.channels, plan.readers)) for ring in range(plan.readers)]


def _channel_specs(work: Work, group_index: int) -> list[protocol.ChannelSpec]:
    """Channels take rings in the order in which tasks were dealt, so those with a slice get a ring each."""
    plan = work.plan
    group = plan.groups[group_index]
    specs = []
    for position, (number, task) in enumerate(zip(group.channels, group.tasks, strict=False)):
        lane, ring = divmod(position * len(plan.groups) + group_index, plan.readers)
        specs.append(protocol.ChannelSpec(number, ring, lane, work.tasks[task] if lane == 0 else None))
    return specs


def _take_task(member: Member, queues: dict[Member, deque[int]], ledger: Ledger) -> int | None:
    """The group's own next task, or else one from the longest other queue."""
    owner = member if queues[member] else max(queues, key=lambda other: len(queues[other]))
    if not queues[owner]:
        return None
    ledger.move_task(owner.pid, member.pid)
    return queues[owner].popleft()
