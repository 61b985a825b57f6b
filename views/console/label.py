from rich.text import Text
from textual.widgets import Static


class Label(Static):
    """Shows only `Text`, which is never read as markup, and redraws only when that changes."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id, markup=False)
        self.text = Text()

    def show(self, text: Text, layout: bool = False) -> None:
        """Pass `layout` if the label's size follows its text."""
        if (text, text.style) != (self.text, self.text.style):
            self.text = text
            self.update(text, layout=layout)
