"""What the stand-in cloud servers share: TLS, faults on demand, a log of requests, and VMs."""
