from tests.support.smoke import smoke  # noqa: F401
