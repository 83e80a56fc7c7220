"""Running a study: its checks, the chunks that are missing, and the machines that compute them."""
