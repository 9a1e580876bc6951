"""Every input that a site's monitor had, in order, and the forms in which entries are kept."""
