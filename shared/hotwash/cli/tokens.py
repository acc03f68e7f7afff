"""`hotwash token`: who may call the suite."""

import sys
from typing import Annotated

import typer

from hotwash.client import Client
from hotwash.reports.blocks import Cell, Grid
from hotwash.reports.terminal import print_blocks
from hotwash.schemas.tokens import AccessRole

app = typer.Typer(no_args_is_help=True)


@app.command()
def create(
    name: str,
    role: Annotated[AccessRole, typer.Option(help="What its holder may do.")],
    days: Annotated[float | None, typer.Option(help="Let it expire after this long.")] = None,
) -> None:
    """Issue a token, and print it alone on standard output."""
    with Client() as client:
        print(client.issue_token(name, role, days).token)
    print("Keep it now: only its hash is stored.", file=sys.stderr)


@app.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    with Client() as client:
        rows: list[list[Cell]] = [
            [
                token.name,
                token.role,
                *(
                    None if moment is None else f"{moment:%Y-%m-%d %H:%M}"
                    for moment in (token.created_at, token.expires_at, token.revoked_at)
                ),
            ]
            for token in client.tokens()
        ]
    columns = ["Name", "Role", "Issued", "Expires", "Revoked"]
    print_blocks([Grid("Tokens (times in UTC)", columns, rows, None)])


@app.command()
def revoke(name: str) -> None:
    """Revoke a token, and the console sessions that it opened."""
    with Client() as client:
        client.revoke_token(name)
    print(f"Revoked {name}.")


@app.command()
def link(name: Annotated[str, typer.Argument()] = "admin") -> None:
    """Print a link that opens the console once, as the holder of a token."""
    with Client() as client:
        print(client.sign_in_link(name))
