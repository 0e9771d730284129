from collections.abc import Callable

class Transform:
    @property
    def length(self) -> int: ...

class PythonTransform(Transform):
    def __init__(
        self, function: Callable[[memoryview, memoryview], None], length: int, itemsize: int
    ) -> None: ...
