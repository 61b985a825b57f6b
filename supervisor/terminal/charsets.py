"""The character sets that a program can put in place of ASCII, chiefly to draw lines."""

Table = dict[int, int] | None  # None is ASCII

_TABLES = {
    "0": str.maketrans("`abcdefghijklmnopqrstuvwxyz{|}~", "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·"),
    "A": str.maketrans("#", "£"),
}
SLOTS = {"(": 0, ")": 1, "*": 2, "+": 3, "-": 1, ".": 2}


class Charsets:
    def __init__(self) -> None:
        self.active: Table = None
        self._slots: list[Table] = [None] * 4
        self._selected = 0

    def define(self, slot: int, name: str) -> None:
        self._slots[slot] = _TABLES.get(name)
        if slot == self._selected:
            self.select(slot)

    def select(self, slot: int) -> None:
        self._selected, self.active = slot, self._slots[slot]
