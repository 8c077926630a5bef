"""The service on a controller that keeps each cloud queue's VMs in step with Slurm's power states.

It runs from a virtual environment that holds the cloud clients, but neither pydantic, Jinja nor Ansible.
"""
