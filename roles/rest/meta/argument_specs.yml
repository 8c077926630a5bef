---
argument_specs:
  main:
    short_description: Set up slurmrestd
    description:
      - Installs slurmrestd on loopback with the key for its tokens, and stunnel where TLS is asked for.
      - The site playbook starts slurmrestd; after this role alone, start it yourself.
    options:
      rest_config:
        description:
          - The keys C(rest) and C(packages) of config.yml.
        type: dict
        default: {rest: {}}
      rest_jwt_key:
        description:
          - The key that signs tokens, 32 bytes in base64.
          - Required outside the site playbook, which makes its own.
        type: str
        default: ""
