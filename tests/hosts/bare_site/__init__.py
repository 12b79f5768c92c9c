"""A site with few apps, its own user model and three databases. It runs in a process of its own."""
