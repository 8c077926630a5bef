---
# The hosts of config.yml in the current folder, or of the file that `-e config=FILE` names.
plugin: muster.hpc.site
