"""`lb plugins`."""

from lb_plugins.cli.console import print_table


def plugins() -> None:
    """List what the installed plugins provide."""
    from lb_plugins.plugins.registry import installed

    offers = (offer for named in installed().offers.values() for offer in named.values())
    print_table(["kind", "name", "plugin"], ((offer.kind, offer.name, offer.plugin) for offer in offers))
