"""What the pages find out about products, rules, lists and people."""
