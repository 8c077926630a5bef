"""The autoscaler's names on the controller."""

SERVICE = "muster-autoscale"
PROGRAM = f"/usr/local/sbin/{SERVICE}"
STATE_DIR = "/var/lib/muster/autoscale"
WAKE_FILE = f"/run/{SERVICE}/wake"
KEY_SECRET = "cloud-ssh"
