"""What one agent knows and does, in words."""

from .memory import Memory
from .protocol import HORIZON, LIFE, WARMUP, WORK


def state_in(memory: Memory, row: int, step: int) -> dict[str, str]:
    """A plan is named by its `key`, as in messages."""
    now = step + WARMUP
    facts, heard = memory.facts[:, row], memory.heard[:, row]
    known = (now < facts["onset"] + LIFE).nonzero()[0].tolist()
    plans = (now < heard["start"] + HORIZON + WORK).nonzero()[0].tolist()
    sensed, owners = facts["sensed"].tolist(), heard["owner"].tolist()
    owned = [
        f"{key}, with {sum(holder >= 0 for holder in holders)} of {len(holders)} roles taken"
        for (key, start, _), holders in zip(
            memory.owned[row].tolist(), memory.holders[row].tolist(), strict=True
        )
        if now < start + HORIZON + WORK
    ]
    held = [
        f"{role} of plan {key}, until step {ends - WARMUP}"
        for key, _, _, _, role, _, ends in memory.held[row, : memory.held_count[row]].tolist()
    ]
    lists = {
        "Preconditions that it sensed": [str(each) for each in known if sensed[each]],
        "Preconditions that it was told": [str(each) for each in known if not sensed[each]],
        "Plans that it knows, with owners": [f"{key} ({owners[key]})" for key in plans],
        "Plans that it owns": owned,
        "Roles that it holds": held,
    }
    return {name: "; ".join(items) or "none" for name, items in lists.items()}
