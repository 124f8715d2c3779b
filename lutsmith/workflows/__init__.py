"""One function a command: the jobs that span packages."""
