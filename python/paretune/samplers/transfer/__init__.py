"""Learning from earlier studies: a model of each, the trust that it earns, and the first trials."""

from paretune.samplers.transfer.guide import Guide, guide_of

__all__ = ["Guide", "guide_of"]
