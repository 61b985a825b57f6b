import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
TESTDATA = CHECKOUT / "testdata"
EXECUTABLE = Path(sys.executable).with_name("agent-journal")
FORMAT_1 = TESTDATA / "format-1"
