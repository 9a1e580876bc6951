"""`deformon run`: messages are journalled, judged and passed on, and nothing acknowledged is lost."""
