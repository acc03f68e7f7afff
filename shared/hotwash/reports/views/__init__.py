"""What each kind of report shows, whatever it is drawn on."""
