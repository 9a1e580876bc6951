"""What is stored: its schema, its migrations, and the way between it and the working objects."""
