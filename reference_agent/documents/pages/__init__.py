"""What documentation adds: notes and References."""
