---
argument_specs:
  main:
    short_description: Set up slurmrestd
    description:
      - Installs slurmrestd on loopback with the key for its tokens, and stunnel where it is given TLS.
    options:
      rest_config:
        description: The keys C(rest) and C(packages) of config.yml.
        type: dict
        default: {}
      rest_jwt_key:
        description: The key that signs tokens, 32 bytes in base64. The site playbook makes its own on the controller.
        type: str
        default: ""
