---
argument_specs:
  main:
    short_description: Export folders over NFS
    description:
      - Exports the shares whose server is this host, to the cluster's hosts and to each share's C(clients).
    options:
      nfs_server_config:
        description:
          - The key C(storage) of config.yml.
        type: dict
        default: {}
