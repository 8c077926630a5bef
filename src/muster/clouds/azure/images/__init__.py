"""Building node images in Azure, and publishing them in a compute gallery."""
