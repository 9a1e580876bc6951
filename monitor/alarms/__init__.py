"""What findings mean for people: alarms, their life cycle and their wording."""
