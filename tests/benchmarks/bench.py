"""Measures agent-journal beside its peers. docs/performance.md explains each figure.

python tests/benchmarks/bench.py [PART ...]
"""

import sys

import live
import stored
import team

PARTS = (live.flood, live.echo, stored.detect, stored.append, stored.size, live.policy, live.start, live.host)
NAMED = {part.__name__: part for part in (*PARTS, stored.growth, team.team)}

if unknown := set(sys.argv[1:]) - set(NAMED):
    sys.exit(f"no such part: {', '.join(unknown)}; there are {', '.join(NAMED)}")
for name in sys.argv[1:] or NAMED:
    NAMED[name]()
