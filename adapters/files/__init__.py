"""Files in and out: one reader for whatever a logger or a spreadsheet saved, and the results of a replay."""
