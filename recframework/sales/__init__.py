"""What sells: impressions and clicks of recommendations, and the purchases that followed."""
