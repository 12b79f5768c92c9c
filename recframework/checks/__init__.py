"""Django system checks, of the site's set-up and of the plugins."""
