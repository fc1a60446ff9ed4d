"""Tells whoever listens how the episode stands. Unlike the action's feedback, each message is whole."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from predimem.core.messages import Phase
from predimem.core.profile import Profile
from predimem.core.units import to_seconds
from predimem.monitor.monitor import EpisodeRun, Monitor
from predimem.monitor.result import Event, is_help
from predimem.monitor.status import MAX_HISTORY, MAX_SUBTASKS, EpisodeStatus, GraphSetup, GraphStatus, Limit
from predimem.runtime.narration import describe_event, is_routine
from predimem_ros.leading import leads_directly
from predimem_ros.options import GraphOptions


class StatusBuilder:
    """Reads each event once, so that a long episode costs no more than a short one."""

    def __init__(self, monitor: Monitor, options: GraphOptions, profile: Profile) -> None:
        self._monitor = monitor
        self._setup = GraphSetup(
            **options.model_dump(include={"world", "clock", "planner", "policy", "memory", "teleoperate"}),
            memory_period=options.memory_period,
            recorded=options.recorded,
            playback=Path(options.playback).name,
            profile=profile.name,
            direct=leads_directly(options, profile),
            cameras={camera.name: camera.topic for camera in profile.cameras},
        )
        self._begin(None)

    def status(self, now: int, waiting: str, limits: Iterable[Limit]) -> GraphStatus:
        soonest = {limit.what: limit for limit in sorted(limits, key=lambda limit: -limit.seconds)}
        told = tuple(replace(limit, seconds=max(0, math.ceil(limit.seconds))) for limit in reversed(soonest.values()))
        run, result = self._monitor.run, self._monitor.result
        if run is None:
            return GraphStatus(setup=self._setup, waiting=waiting, limits=told)
        self._read(run)
        hold = {Phase.RUNNING: self._hold, Phase.PAUSED: self._pause, Phase.ENDED: ""}[run.phase]
        episode = EpisodeStatus(
            episode=run.goal.episode,
            task=run.goal.task,
            seed=run.goal.seed,
            instruction=run.instruction,
            time_limit=run.goal.time_limit if run.goal.limit_given else None,
            phase="ended" if result else "paused" if run.phase == Phase.PAUSED else "running",
            seconds=round(result.seconds if result else to_seconds(now - run.started), 1),
            planned=run.planned,
            correction=run.correction,
            hold=hold,
            routine=is_routine(hold),
            stages=run.progress.stages,
            finished=run.progress.finished,
            assisted=self._assisted,
            outcome=result.outcome if result else "",
            reason=result.reason if result else "",
            keyframes=result.keyframes if result else (),
            edits=dict(run.edits) if result else {},
        )
        return GraphStatus(
            setup=self._setup,
            waiting=waiting,
            limits=told,
            episode=episode,
            history=tuple(self._history),
            subtasks=run.vocabulary.subtasks[:MAX_SUBTASKS],
            checks_subtasks=run.vocabulary.checks,
        )

    def _begin(self, run: EpisodeRun | None) -> None:
        self._run, self._count = run, 0
        self._history: deque[Event] = deque(maxlen=MAX_HISTORY)
        self._hold = self._pause = ""
        self._assisted = False

    def _read(self, run: EpisodeRun) -> None:
        if run is not self._run:
            self._begin(run)
        for event in run.events[self._count :]:
            if event.kind in ("hold", "move"):
                self._hold = event.text
            elif event.kind == "pause":
                self._pause = event.text
            self._assisted = self._assisted or is_help(event)
            if event.kind != "keyframe" and describe_event(event):
                self._history.append(event)
        self._count = len(run.events)
