"""A mypy plugin: indexing a NumPy array gives ``Any``. All else is checked against NumPy's stubs.

Those stubs have over 60 overloads of ``ndarray.__getitem__``, and mypy caches the type of a call or
an operator but not of an index. It tries them all again for each overload of each enclosing
operator and call, so ``np.std(x - x[:, :1])`` alone takes minutes.
"""

from collections.abc import Callable

from mypy.plugin import ClassDefContext, Plugin
from mypy.plugins.common import add_attribute_to_class
from mypy.types import AnyType, TypeOfAny


class UntypedIndexing(Plugin):
    def get_customize_class_mro_hook(
        self, fullname: str
    ) -> Callable[[ClassDefContext], None] | None:
        return drop_overloads if fullname == "numpy.ndarray" else None


def drop_overloads(context: ClassDefContext) -> None:
    body, name = context.cls.defs.body, "__getitem__"
    body[:] = [member for member in body if getattr(member, "name", None) != name]
    untyped = AnyType(TypeOfAny.special_form)
    add_attribute_to_class(context.api, context.cls, name, untyped, overwrite_existing=True)


def plugin(version: str) -> type[Plugin]:
    return UntypedIndexing
