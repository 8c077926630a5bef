"""Programs that run on the controller. Standard library only."""
