"""Statistical checks that take too long for the tests."""
