"""What a campaign knows from its record of answers, and which run it asks about next."""
