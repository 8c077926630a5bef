"""The work on images that the control node does: looking at them, building, publishing and removing them."""
