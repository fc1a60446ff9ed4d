"""`predimem bench`."""

import typer

from predimem_cli.commands import (
    bench_chunks,
    bench_data,
    bench_doubt,
    bench_eval,
    bench_graph,
    bench_labels,
    bench_memory,
    bench_official,
    bench_planner,
    bench_policy,
    bench_safety,
)

app = typer.Typer(help="Measure speed and safety. Run these on a quiet machine.", no_args_is_help=True)
app.command("safety")(bench_safety.safety)
app.command("graph")(bench_graph.graph)
app.command("planner")(bench_planner.planner)
app.command("policy")(bench_policy.chunk_time)
app.command("eval")(bench_eval.evaluation)
app.command("official")(bench_official.official_loop)
app.command("official-data")(bench_official.official_data)
app.command("chunks")(bench_chunks.chunks)
app.command("labels")(bench_labels.labels)
app.command("doubt")(bench_doubt.doubt)
app.command("memory")(bench_memory.long_episode)
app.command("data")(bench_data.data)
