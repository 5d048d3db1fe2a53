"""y = (x − origin)/unit: what the scaling transforms share."""

from abc import abstractmethod

from xformcli.core.arrays import Floats
from xformcli.transforms.shared.base import Transform


class Linear(Transform):
    @property
    @abstractmethod
    def origin_and_unit(self) -> tuple[float, float]: ...

    def forward(self, x: Floats) -> Floats:
        origin, unit = self.origin_and_unit
        y = x - origin
        y /= unit
        return y

    def inverse(self, y: Floats) -> Floats:
        origin, unit = self.origin_and_unit
        return y * unit + origin
