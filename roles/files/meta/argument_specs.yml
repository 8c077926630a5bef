---
argument_specs:
  main:
    short_description: Place the admin's own files
    description:
      - Writes the declared files.
      - When one is no longer declared, the file that it replaced returns.
    options:
      files_config:
        description:
          - The key C(files) of config.yml.
          - Sources are relative to the playbook.
        type: dict
        default: {}
