"""What the project generates from its notebooks and its registry. Run each as `python -m`."""
