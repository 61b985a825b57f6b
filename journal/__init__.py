"""What happened: typed records, the append-only store and its proofs."""
