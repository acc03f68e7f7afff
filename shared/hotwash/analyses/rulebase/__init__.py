"""Rule bases: the IDC paper's two layers, and a short ordered rule list."""
