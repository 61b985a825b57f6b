"""One screen for every running agent. It reads the journal and asks the hosts, and decides nothing itself."""
