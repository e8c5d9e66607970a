"""Learning from unlabelled tables as well: the Watchog paper's section 4."""
