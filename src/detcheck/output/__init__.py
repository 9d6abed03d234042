"""Reports, resolved configs and statistics as text and as JSON."""
