"""`predimem keygen`."""

from typing import Annotated

import typer

from predimem.core import credentials

_USES = {
    credentials.LINK: "joins two machines: copy it to the same folder on the other",
    credentials.SERVER: "gives the console and serve TLS",
    credentials.AUTHORITY: "lets a browser or a client trust that; it is no secret",
    credentials.CONSOLE_TOKEN: "is what a browser must know",
    credentials.SERVE_KEY: "is the api_key of serve's clients",
}


def keygen(
    hosts: Annotated[
        list[str] | None, typer.Argument(help="More names or addresses by which clients reach this machine.")
    ] = None,
) -> None:
    """Make the keys that two machines, the console and serve need beyond loopback. It keeps those that exist."""
    from predimem.core.keygen import certified_hosts, make_missing

    made = make_missing(hosts or ())
    typer.echo(f"In {credentials.folder()}:")
    for name, use in _USES.items():
        if (credentials.folder() / name).exists():
            typer.echo(f"  {'made' if name in made else 'kept'}  {name:14} {use}")
    typer.echo(f"Clients may reach this machine as {', '.join(certified_hosts())}")
