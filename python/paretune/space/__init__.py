"""Search spaces: the kinds of setting, their conditions, and their codes in the unit cube."""

from paretune.space.listed import Choice, Ordinal
from paretune.space.numeric import Float, Int
from paretune.space.setting import INACTIVE, Cells, Column, Setting
from paretune.space.space import Space
from paretune.space.weights import Weight

__all__ = ["INACTIVE", "Cells", "Choice", "Column", "Float", "Int", "Ordinal", "Setting", "Space", "Weight"]
