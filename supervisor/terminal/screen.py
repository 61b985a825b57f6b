"""What a terminal shows, with xterm.js as the reference.

pyte keeps the cursor, tab stops, margins and character sets. Its tokeniser and its cell storage are replaced,
because they are too slow to sit beside a live terminal and lose text after a zero-width character.
"""

from collections import deque
from typing import Any, NamedTuple

import pyte
from pyte import charsets, modes
from pyte.screens import Margins

from supervisor.terminal import controls, flood, tokens
from supervisor.terminal.rows import NOT_NARROW, WIDE_TAIL, Clusters, Row, reflow, width
from supervisor.terminal.styles import PLAIN, Palette

SCROLLBACK = 500
ORIGIN, AUTOWRAP, CURSOR_SHOWN, BRACKETED_PASTE, SYNCHRONIZED = 6, 7, 25, 2004, 2026
ALTERNATE_SCREENS = (47, 1047, 1049)
_MAX_REMEMBERED = 4096
_GRAPHICS = {code: charsets.VT100_MAP[code] for code in range(0x60, 0x7F)}


class _Saved(NamedTuple):
    x: int = 0
    y: int = 0
    style: str = PLAIN
    graphics: tuple[bool, bool] = (False, False)


class Screen(pyte.Screen):
    def __init__(self, columns: int, lines: int, scrollback: int = SCROLLBACK) -> None:
        self.palette = Palette()
        self.clusters = Clusters()
        self.scrollback: deque[Row] = deque(maxlen=scrollback)
        self.linefeeds = 0
        self._aligner = tokens.Aligner()
        self._actions: dict[str, controls.Action] = {}
        super().__init__(max(columns, 2), max(lines, 1))

    def reset(self) -> None:
        self.private_modes = {AUTOWRAP, CURSOR_SHOWN}
        super().reset()
        self.rows = [Row() for _ in range(self.lines)]
        self.scrollback.clear()
        self.keyboard_flags: list[int] = []
        self.key_modifiers = 0
        self._main_rows: list[Row] | None = None
        self._saved = {False: _Saved(), True: _Saved()}
        self._last_drawn = ""
        self.soft_reset()

    def soft_reset(self) -> None:
        self.private_modes -= {1, ORIGIN, 1004, BRACKETED_PASTE}
        self.private_modes |= {AUTOWRAP, CURSOR_SHOWN}
        self.mode -= {modes.IRM, modes.DECOM}
        self.margins = None
        self.style = PLAIN
        self.charset = 0
        self._graphics = [False, False]
        self._saved[self.alternate] = _Saved()

    # Reading

    @property
    def alternate(self) -> bool:
        return self._main_rows is not None

    @property
    def cursor_shown(self) -> bool:
        return CURSOR_SHOWN in self.private_modes

    @property
    def display(self) -> list[str]:
        text = self.clusters.text
        return [text(row.text.rstrip(" ")) for row in self.rows]

    # Feeding

    def feed(self, output: str) -> None:
        for piece, plain in flood.stretches(self._aligner.align(output)):
            if plain and self.margins is None:
                # Two screens more, since the cursor may have the whole screen to travel before anything scrolls.
                start = flood.start_of_last_lines(piece, (self.scrollback.maxlen or 0) + 2 * self.lines)
                piece = flood.colours_in_force(piece[:start]) + piece[start:]
            self._apply(piece)

    def _apply(self, output: str) -> None:
        parts = iter(tokens.split(output))
        draw, known = self.draw, self._actions.get
        for text in parts:
            if text:
                draw(text)
            if control := next(parts, ""):
                (known(control) or self._learn(control))()

    def _learn(self, control: str) -> controls.Action:
        action = controls.interpret(self, control)
        if len(control) < 64:
            if len(self._actions) >= _MAX_REMEMBERED:
                self._actions.clear()
            self._actions[control] = action
        return action

    # Drawing

    def draw(self, data: str) -> None:
        if self._graphics[self.charset]:
            data = data.translate(_GRAPHICS)
        self._last_drawn = data
        if data.isascii():
            self._draw_cells(data, 0)
            return
        start = 0
        for special in NOT_NARROW.finditer(data):
            index, char = special.start(), special[0]
            cells = width(char)
            if cells == 1 and char < "\U00100000":
                continue
            if index > start:
                self._draw_cells(data[start:index], start)
            start = index + 1
            if cells:
                self._draw_character(self.clusters.cell(char), cells, index)
            else:
                self._combine(char, index)
        if start < len(data):
            self._draw_cells(data[start:], start)

    def _draw_cells(self, text: str, index: int) -> None:
        cursor, columns, done = self.cursor, self.columns, 0
        while len(text) - done > columns - cursor.x:
            room = columns - cursor.x
            if room:
                self._put(text[done : done + room], index + done)
                done += room
            if AUTOWRAP in self.private_modes:
                self._wrap()
            else:
                cursor.x, done = columns - 1, len(text) - 1
        self._put(text[done:], index + done)

    def _draw_character(self, cell: str, cells: int, index: int) -> None:
        if self.cursor.x + cells > self.columns:
            if AUTOWRAP in self.private_modes:
                self._erase(self.rows[self.cursor.y], self.cursor.x, self.columns)
                self._wrap()
            else:
                self.cursor.x = self.columns - 1
                if cells == 2:
                    return
        self._put(cell + WIDE_TAIL * (cells - 1), index)

    def _combine(self, mark: str, index: int) -> None:
        row, x = self.rows[self.cursor.y], self.cursor.x - 1
        if x < 0:  # with nothing to join, it must still not vanish
            self._put(self.clusters.cell(mark), index)
            return
        row.text, row.styles = row.text.ljust(x + 1), row.styles.ljust(x + 1, PLAIN)
        x -= row.text[x] == WIDE_TAIL
        row.text = row.text[:x] + self.clusters.cell(self.clusters.text(row.text[x]) + mark) + row.text[x + 1 :]

    def _put(self, cells: str, index: int) -> None:
        """Write cells that fit on the cursor's row. `index` is where they start in the run being drawn."""
        cursor = self.cursor
        row = self.rows[cursor.y]
        if modes.IRM in self.mode:
            row.insert(cursor.x, len(cells), self.style, self.columns)
        row.write(cursor.x, cells, self.style)
        cursor.x += len(cells)

    def _wrap(self) -> None:
        self.next_line()
        self.rows[self.cursor.y].continues = True

    def repeat(self, count: int) -> None:
        if self._last_drawn:
            # Beyond a screenful, more of the same changes only where the cursor ends up.
            screenful = self.columns * (self.lines + 1)
            self.draw(self._last_drawn[-1] * ((count or 1) if count < screenful else screenful + count % self.columns))

    def select_style(self, parameters: str, results: dict[str, str]) -> None:
        style = results.get(self.style)
        if style is None:
            if len(results) > 64:
                results.clear()
            style = results[self.style] = self.palette.select(self.style, parameters)
        self.style = style

    def define_charset(self, code: str, mode: str) -> None:
        self._graphics[mode == ")"] = code == "0"

    def alignment_display(self) -> None:
        self.cursor_position()
        for row in self.rows:
            self._erase(row, 0, self.columns)
            row.write(0, "E" * self.columns, self.style)

    # Moving. After a character in the last column, the cursor waits one past it.

    def _unwait(self) -> None:
        if self.cursor.x >= self.columns:
            self.cursor.x = self.columns - 1

    def _region(self) -> tuple[int, int]:
        return self.margins or (0, self.lines - 1)

    def cursor_position(self, line: int | None = None, column: int | None = None) -> None:
        top, bottom = self._region() if ORIGIN in self.private_modes else (0, self.lines - 1)
        self.cursor.x = min(column or 1, self.columns) - 1
        self.cursor.y = min(top + (line or 1) - 1, bottom)

    def cursor_to_line(self, line: int | None = None) -> None:
        self.cursor_position(line, self.cursor.x + 1)

    def cursor_up(self, count: int | None = None) -> None:
        self._unwait()
        top = self._region()[0]
        self.cursor.y = max(self.cursor.y - (count or 1), top if self.cursor.y >= top else 0)

    def cursor_down(self, count: int | None = None) -> None:
        self._unwait()
        bottom = self._region()[1]
        self.cursor.y = min(self.cursor.y + (count or 1), bottom if self.cursor.y <= bottom else self.lines - 1)

    def tab(self, count: int = 1) -> None:
        if self.cursor.x < self.columns:
            for _ in range(min(count or 1, self.columns)):
                super().tab()
            self._unwait()

    def tab_back(self, count: int) -> None:
        if self.cursor.x < self.columns:
            stops = [0, *sorted(stop for stop in self.tabstops if stop < self.cursor.x)]
            self.cursor.x = stops[max(len(stops) - (count or 1), 0)]

    def set_margins(self, top: int | None = None, bottom: int | None = None) -> None:
        top, bottom = top or 1, min(bottom or self.lines, self.lines)
        if bottom > top:
            self.margins = Margins(top - 1, bottom - 1) if (top, bottom) != (1, self.lines) else None
            self.cursor_position()

    def save_cursor(self) -> None:
        graphics = self._graphics[0], self._graphics[1]
        self._saved[self.alternate] = _Saved(self.cursor.x, self.cursor.y, self.style, graphics)

    def restore_cursor(self) -> None:
        saved = self._saved[self.alternate]
        self.cursor.x, self.cursor.y, self.style = saved.x, saved.y, saved.style
        self._graphics = list(saved.graphics)
        self.ensure_hbounds()
        self.ensure_vbounds()

    # Scrolling

    def index(self) -> None:
        self._unwait()
        top, bottom = self._region()
        if self.cursor.y == bottom:
            row = self.rows.pop(top)
            self.rows.insert(bottom, self._blank())
            if top == 0 and self._main_rows is None:
                self.scrollback.append(row)
        elif self.cursor.y < self.lines - 1:
            self.cursor.y += 1

    def linefeed(self) -> None:
        y = self.cursor.y
        self.linefeeds += 1
        self.index()
        if self.cursor.y != y:
            self.rows[self.cursor.y].continues = False
        if modes.LNM in self.mode:
            self.cursor.x = 0

    def newline(self) -> None:
        self.cursor.x = 0
        self.linefeed()

    def next_line(self) -> None:
        self.cursor.x = 0
        self.index()

    def reverse_index(self) -> None:
        self._unwait()
        if self.cursor.y == self._region()[0]:
            self.scroll_down(1)
        elif self.cursor.y:
            self.cursor.y -= 1

    def scroll_up(self, count: int) -> None:
        self._shift(self._region()[0], -(count or 1))

    def scroll_down(self, count: int) -> None:
        self._shift(self._region()[0], count or 1)

    def insert_lines(self, count: int | None = None) -> None:
        self._shift_from_cursor(count or 1)

    def delete_lines(self, count: int | None = None) -> None:
        self._shift_from_cursor(-(count or 1))

    def _shift_from_cursor(self, down: int) -> None:
        self._unwait()
        top, bottom = self._region()
        if top <= self.cursor.y <= bottom:
            self._shift(self.cursor.y, down)
            self.cursor.x = 0

    def _shift(self, top: int, down: int) -> None:
        end = self._region()[1] + 1
        count = min(abs(down), end - top)
        blanks, rows = [self._blank() for _ in range(count)], self.rows
        rows[top:end] = blanks + rows[top : end - count] if down > 0 else rows[top + count : end] + blanks

    def _blank(self) -> Row:
        background = self.palette.backgrounds[self.style]
        return Row() if background == PLAIN else Row(" " * self.columns, background * self.columns)

    # Erasing

    def _erase(self, row: Row, start: int, end: int) -> None:
        row.erase(start, min(end, self.columns), self.palette.backgrounds[self.style])

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        row, x = self.rows[self.cursor.y], self.cursor.x
        if how < 3:
            self._erase(row, 0 if how else x, x + 1 if how == 1 else self.columns)
            if how == 2 or (how == 0 and x == 0):
                row.continues = False

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        if how == 3 and not self.alternate:
            self.scrollback.clear()
        if how < 3:
            self.erase_in_line(how)
            y = self.cursor.y
            for row in (self.rows[y + 1 :], self.rows[:y], self.rows)[how]:
                self._erase(row, 0, self.columns)
                row.continues = False

    def erase_characters(self, count: int | None = None) -> None:
        self._unwait()
        self._erase(self.rows[self.cursor.y], self.cursor.x, self.cursor.x + (count or 1))

    def insert_characters(self, count: int | None = None) -> None:
        self._unwait()
        background = self.palette.backgrounds[self.style]
        self.rows[self.cursor.y].insert(self.cursor.x, min(count or 1, self.columns), background, self.columns)

    def delete_characters(self, count: int | None = None) -> None:
        self._unwait()
        self.rows[self.cursor.y].delete(self.cursor.x, count or 1)

    # Modes

    def set_mode(self, *numbers: int, **kwargs: Any) -> None:
        super().set_mode(*{modes.IRM, modes.LNM}.intersection(numbers))

    def reset_mode(self, *numbers: int, **kwargs: Any) -> None:
        super().reset_mode(*{modes.IRM, modes.LNM}.intersection(numbers))

    def set_private_mode(self, *numbers: int) -> None:
        for number in numbers:
            if number in (1048, 1049):
                self.save_cursor()
            if number in ALTERNATE_SCREENS:
                if self._main_rows is None:
                    self._main_rows, self.rows = self.rows, [self._blank() for _ in self.rows]
                    self.margins = None
            elif number != 1048:
                self.private_modes.add(number)
            if number == ORIGIN:
                super().set_mode(ORIGIN, private=True)

    def reset_private_mode(self, *numbers: int) -> None:
        for number in numbers:
            self.private_modes.discard(number)
            if number in ALTERNATE_SCREENS and self._main_rows is not None:
                self.rows, self._main_rows, self.margins = self._main_rows, None, None
            if number in (1048, 1049):
                self.restore_cursor()
            if number == ORIGIN:
                super().reset_mode(ORIGIN, private=True)

    def push_keyboard_flags(self, flags: int) -> None:
        self.keyboard_flags = [*self.keyboard_flags[-15:], flags]

    def pop_keyboard_flags(self, count: int) -> None:
        del self.keyboard_flags[-(count or 1) :]

    def set_key_modifiers(self, resource: int, level: int = 0) -> None:
        if resource in (0, 4):
            self.key_modifiers = level

    # Resizing

    def resize(self, lines: int | None = None, columns: int | None = None) -> None:
        lines, columns = lines or self.lines, max(columns or self.columns, 2)
        if (lines, columns) == (self.lines, self.columns):
            return
        saved, cursor = self._saved[False], self.cursor
        if self._main_rows is None:
            self.rows, cursor.y = self._refit(self.rows, cursor.y, lines, columns)
        else:
            self._main_rows, y = self._refit(self._main_rows, min(saved.y, self.lines - 1), lines, columns)
            self._saved[False] = saved._replace(y=y)
            top = max(cursor.y + 1 - lines, 0)
            self.rows, cursor.y = (self.rows[top:] + [Row() for _ in range(lines)])[:lines], cursor.y - top
            for row in self.rows:
                row.cut(columns)
        self.tabstops.update(range((self.columns + 7) // 8 * 8, columns, 8))
        self.lines, self.columns, self.margins = lines, columns, None
        self._unwait()

    def _refit(self, visible: list[Row], y: int, lines: int, columns: int) -> tuple[list[Row], int]:
        """Lay out the main screen and its scrollback for a new size. Returns its rows and the cursor's."""
        cursor_row = visible[y]
        rows = [*self.scrollback, *visible[: max(y + 1, lines)]]
        if columns != self.columns:
            rows = reflow(rows, self.columns, columns, cursor_row)
        y = rows.index(cursor_row)
        while len(rows) > max(lines + len(self.scrollback), y + 1) and not rows[-1].text.strip():
            rows.pop()
        top = min(max(len(rows) - lines, 0), y)
        self.scrollback.clear()
        self.scrollback.extend(rows[:top])
        return (rows[top:] + [Row() for _ in range(lines)])[:lines], y - top
