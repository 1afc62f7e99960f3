"""What a message is: an envelope, a fixed record, and perhaps a body of bytes of any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# Heads every message. A sender fills in `dst`, `src`, `kind` and, in a batch, `run`; the engine
# stamps `sent` and `seq`.
ENVELOPE = ("run", "sent", "dst", "src", "seq", "kind")
EVERYONE = -1  # the `dst` of a broadcast: one transmission, of which each receiver gets a copy
# Remarks that say why a message was sent: in which method, the id of the message that led to that
# ("" if none), and the step in which the method's timer was set (-1 if none).
CAUSE = [("trigger", "S48"), ("parent", "S32"), ("timer_step", "<i4")]


@dataclass(slots=True, eq=False)
class ByteMessages:
    """The messages of a channel with `any_length`. Index them like an array; `+` joins them."""

    records: np.ndarray
    bodies: np.ndarray  # the bytes of each, which are also `messages["body"]`

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.bodies if key == "body" else self.records[key]
        return ByteMessages(self.records[key], self.bodies[key])

    def __setitem__(self, field: str, values: Any) -> None:
        self[field][...] = np.array(values, object) if field == "body" else values

    def __add__(self, other: "ByteMessages") -> "ByteMessages":
        return joined([self, other])


Messages = Any  # of one channel: an array, or ByteMessages
Mail = dict[str, Messages]  # by the channel's name


def joined(parts: Sequence[Messages]) -> Messages:
    if type(parts[0]) is not ByteMessages:
        return np.concatenate(parts)
    records, bodies = [part.records for part in parts], [part.bodies for part in parts]
    return ByteMessages(np.concatenate(records), np.concatenate(bodies))


class Channel:
    """Messages that share a payload layout.

    `payload` is a NumPy record type, and its size is what a message costs. `kinds` names the
    values of `kind` on the ledger. If the payload has a field `seq`, `sent`, `run` or `kind`, the
    envelope's is called `envelope_seq` and so on. `src` and `dst` are always the envelope's.

    any_length: each message also has a `body` of bytes, and costs their number more.
    to_world: the world reads these, not a host.
    billed: False for what an agent senses or tells itself, which bypasses medium and ledger.
    broadcast: all that a sender sends here in a step is alike; `broadcast_bytes` counts it once.
    newest_wins: a message replaces an older one that is still queued for the same receiver.
    optional: its kinds are listed on the ledger only once they are used.
    hops: the field that counts a token's hops down, so that a trace can follow it.
    claims: fields of the envelope that the payload lists only to pay for them.
    remarks: further fields, for a trace. They cost nothing, and no result may depend on them.
    """

    def __init__(
        self,
        name: str,
        payload: Any = (),
        kinds: Sequence[str] = (),
        *,
        any_length: bool = False,
        to_world: bool = False,
        billed: bool = True,
        broadcast: bool = False,
        newest_wins: bool = False,
        optional: bool = False,
        hops: str | None = None,
        claims: Sequence[str] = (),
        remarks: Sequence[Any] = (),
    ) -> None:
        self.name, self.kinds, self.any_length = name, tuple(kinds) or (name,), any_length
        self.to_world, self.billed, self.hops = to_world, billed, hops
        self.broadcast, self.newest_wins, self.optional = broadcast, newest_wins, optional
        self.payload = np.dtype([] if payload == () else payload)
        claimed = {"src", "dst", *claims, *(["kind"] if kinds else [])}
        paid = [field for field in self.payload.names or () if field not in claimed]
        self.fields = [*paid, *(remark[0] for remark in remarks)]
        layout: list[Any] = [(self._unused(field), "<i4") for field in ENVELOPE]
        layout = self._in_words([*layout, *((f, self.payload[f]) for f in paid)], "padding")
        if any_length:
            layout += [(self._unused("body_size"), "<i4"), (self._unused("body_checksum"), "<u4")]
        self.hashed_words = np.dtype(layout).itemsize // 4
        layout = self._in_words([*layout, *remarks], "end_padding")
        if any_length:  # lets the bodies follow their records through a sort
            layout.append((self._unused("body_row"), "<i4"))
        self.record = np.dtype(layout)
        self.words = np.dtype(("<i4", (self.record.itemsize // 4,)))

    def messages(self, /, src: Any, dst: Any, **fields: Any) -> Messages:
        """One message for each of the receivers `dst`, or from each of `src` to a single `dst`.

        That may be EVERYONE. A single value of any other field serves all the messages.
        """
        count = len(dst) if hasattr(dst, "__len__") else np.size(src)
        messages = np.zeros(count, self.record)
        messages["src"], messages["dst"] = src, dst
        if self.any_length:
            messages = ByteMessages(messages, np.empty(count, object))
            fields.setdefault("body", b"")
        for field, values in fields.items():
            messages[field] = values
        return messages

    def _in_words(self, layout: list[Any], padding: str) -> list[Any]:
        """The engine's kernels see a message as a row of 32-bit words."""
        missing = -np.dtype(layout).itemsize % 4
        return [*layout, (self._unused(padding), "u1", (missing,))] if missing else layout

    def _unused(self, name: str) -> str:
        return self._unused(f"envelope_{name}") if name in self.fields else name
