"""The recorder's status, for people."""

from predimem.data.recording.job import Status, Stream, Summary

READY = "ready to record"


def describe_size(size: float) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"


def describe_summary(summary: Summary) -> list[str]:
    frames = ", ".join(map(str, summary.frames.values()))
    lines = [f"{summary.name}: {summary.seconds:.1f} s, frames {frames}, {describe_size(summary.size)}"]
    lines += [f"  cut short: {summary.cut_short}"] if summary.cut_short else []
    return lines + [f"  warning: {warning}" for warning in summary.warnings]


def describe_status(status: Status) -> list[str]:
    if status.recording:
        state = f"RECORDING {status.episode}, {status.seconds:.0f} s"
        state += f": {status.subtask}" if status.subtask else ""
        state += f" (next: {status.upcoming})" if status.upcoming else ""
        state += "; it will be discarded when it ends" if status.discarding else ""
    else:
        state = f"not ready to record: {status.blocker}" if status.blocker else f"{READY} {status.episode}"
    rates = ", ".join(_stream(stream) for stream in status.streams if stream.expected or stream.rate)
    disk = f"{describe_size(status.free)} free"
    disk += "" if status.minutes_left is None else f", enough for {status.minutes_left:.0f} min"
    return [state, f"{rates}; {disk}", *filter(None, [status.warning])]


def _stream(stream: Stream) -> str:
    return f"{stream.name} {stream.rate:.0f} Hz" + (f" ({stream.missing} missing)" if stream.missing else "")
