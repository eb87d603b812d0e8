"""MMAction2 imports this when it first looks a name up, which registers every plugin's parts."""

import logging

import mmaction.registry

from lb_plugins.errors import InputError
from lb_plugins.plugins.registry import installed

for offer in installed().offers["recognizer part"].values():
    try:
        registry = getattr(mmaction.registry, offer.spec.registry, None)
        if registry is None:
            raise InputError(
                f"Plugin {offer.plugin} names the registry {offer.spec.registry}, which does not exist."
            )
        registry.import_from_location()  # The host's own names go first, and stay.
        if offer.name not in registry.module_dict:
            registry.register_module(offer.name, module=offer.load())
    except InputError as error:
        logging.getLogger("lb_plugins").warning("lb-plugins: %s", error)
