"""The encoders: tables to one vector for each page and column."""
