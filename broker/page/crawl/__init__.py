"""Which links lead to pages, and in what order a site is visited."""
