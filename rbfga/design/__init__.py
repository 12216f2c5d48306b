"""Where to run a costly solver next."""
