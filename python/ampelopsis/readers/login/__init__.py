"""What URLs and pages say about a login: links that sign out or destroy, and where to sign in."""
