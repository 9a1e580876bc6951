"""`deformon init`: a site file to start from, guessed from a campaign."""
