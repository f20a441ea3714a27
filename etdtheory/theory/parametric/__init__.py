"""Problems with parameters: closed forms, and scans along one parameter."""
