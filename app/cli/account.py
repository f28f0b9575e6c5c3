import click


@click.group("account")
def command() -> None:
    """List the console's accounts, and reset a forgotten password."""


@command.command("list")
def list_() -> None:
    """Name everyone who can sign in, or print the link that makes the first account."""
    from app.factory import database
    from app.lab import entry_path
    from app.serving import server_url
    from app.store.accounts import all_accounts

    with database():
        names = "\n".join(account.name for account in all_accounts())
        click.echo(names or f"There are no accounts yet. Make the first: {server_url()}{entry_path()}")


@command.command()
@click.argument("name")
def reset(name: str) -> None:
    """Sign NAME out everywhere, and print a one-time link that sets a new password."""
    from app.factory import database
    from app.lab import accounts
    from app.serving import server_url

    with database():
        token = accounts.reset(accounts.named(name))
    click.echo(f"Open this link to set a new password: {server_url()}/lab/welcome/{token}")
