"""Column labels as JSON. Whatever JSON lacks becomes an object with one key, which names its type."""

import datetime
from typing import Any

import numpy as np

_READERS: dict[str, Any] = {
    "tuple": lambda parts: tuple(map(decode, parts)),
    "bytes": bytes.fromhex,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "timedelta": lambda parts: datetime.timedelta(*parts),
}


def _encoded(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if label is None or isinstance(label, str | int | float):
        return label
    if isinstance(label, tuple):
        return {"tuple": list(map(_encoded, label))}
    if isinstance(label, bytes):
        return {"bytes": label.hex()}
    if isinstance(label, datetime.timedelta):
        return {"timedelta": [label.days, label.seconds, label.microseconds]}
    for kind in (datetime.datetime, datetime.date, datetime.time):
        if isinstance(label, kind):
            return {kind.__name__: label.isoformat()}
    raise ValueError(label)


def encode(label: Any) -> Any:
    """Refuses a label that would come back unequal, since columns are matched by it."""
    try:
        if decode(stored := _encoded(label)) == label:
            return stored
    except ValueError:
        pass
    raise TypeError(
        f"the column label {label!r} ({type(label).__name__}) cannot be saved exactly; "
        "rename the columns, for instance with frame.rename(columns=str), and fit again"
    )


def decode(stored: Any) -> Any:
    if not isinstance(stored, dict | list):
        return stored
    [(kind, value)] = dict(stored).items()
    return _READERS[kind](value)
