"""From stored history to published lists: snapshot, learn, fit, score, publish."""
