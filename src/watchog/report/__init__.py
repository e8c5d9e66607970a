"""Results as text for terminals, spreadsheets and pages. Users' text stays text in each."""
