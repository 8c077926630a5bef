---
- name: Set up slurmrestd
  muster.hpc.converge:
    role: rest
    config: "{{ rest_config }}"
    secrets:
      jwt: "{{ rest_jwt_key }}"
