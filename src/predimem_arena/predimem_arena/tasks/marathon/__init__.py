"""Tasks that last up to an hour: a stream of short instructions, of which the last need a fact from the first."""

from predimem_arena.tasks.marathon import count, fetch, orders, recover
from predimem_arena.tasks.marathon.declaring import GAPS

_MARATHONS = (fetch.MARATHON, count.MARATHON, orders.MARATHON, recover.MARATHON)
SUITES = {
    "marathon" + (f"-{minutes}" if minutes else ""): tuple(each.task(minutes) for each in _MARATHONS)
    for minutes in (None, *GAPS)
}
DRILLS = (fetch.DRILL, orders.DRILL)
TASKS = (*(task for suite in SUITES.values() for task in suite), *DRILLS)
