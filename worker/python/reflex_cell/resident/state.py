"""Copies the state of a service's child, so that a migration that fails leaves it as it was."""

import io
import pickle
import types

# Values of these types and packages stand for something outside the state. A copy of one would be
# another thing, or a broken one.
_SHARED_TYPES = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)
_SHARED_PACKAGES = {"threading", "queue", "asyncio", "concurrent", "logging", "multiprocessing"}
_PLAIN_TYPES = {dict, list, tuple, set, frozenset, str, bytes, bytearray, int, float, bool}


def is_shared(value: object) -> bool:
    if type(value) in _PLAIN_TYPES:
        return False
    if isinstance(value, _SHARED_TYPES) or type(value).__module__.split(".")[0] in _SHARED_PACKAGES:
        return True
    try:
        return isinstance(value.__reduce_ex__(pickle.DEFAULT_PROTOCOL), str)
    except Exception:
        return True


def copy(state: object) -> object:
    """Copies as copy.deepcopy does, but shares what cannot be copied, such as a lock."""
    shared: list[object] = []

    class Writer(pickle.Pickler):
        def persistent_id(self, value: object) -> int | None:
            if not is_shared(value):
                return None
            shared.append(value)
            return len(shared) - 1

    class Reader(pickle.Unpickler):
        def persistent_load(self, place: int) -> object:
            return shared[place]

    data = io.BytesIO()
    Writer(data).dump(state)
    data.seek(0)
    return Reader(data).load()
