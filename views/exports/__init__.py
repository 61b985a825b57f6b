"""What leaves the journal: files for auditors and for other tools."""
