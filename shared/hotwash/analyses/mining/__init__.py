"""Association rules among indicators (Cheng and You), and a test of each."""
