"""The rules and checks that only Ultralytics needs."""
