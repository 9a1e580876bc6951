"""The reader: whatever a logger, a spreadsheet or a database saved, as signals with an account of every row."""
