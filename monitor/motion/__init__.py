"""Layer 2: all that is read off the corrected readings, which are the observed less the reversible."""
