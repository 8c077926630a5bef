"""A stand-in for Azure Resource Manager and its sign-in service. A new resource type is a `Kind`, listed in `cloud`."""
