"""What the dashboard shows, as HTML and figures. The page's address holds all that its user has chosen."""
