"""Made-up tables that look like real exports."""
