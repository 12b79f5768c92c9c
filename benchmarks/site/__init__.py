"""The demo shop's tables behind a few bare views, with what a developer would write instead."""
