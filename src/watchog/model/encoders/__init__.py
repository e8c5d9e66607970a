"""Each kind of encoder at inference: tables to a vector for each column."""
