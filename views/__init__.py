"""What people see: the command line and everything else that reads the journal."""
