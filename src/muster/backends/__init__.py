"""What reaches outside the cluster: the clouds behind cloud queues, and files on the control node."""
