---
namespace: muster
name: hpc
version: 0.1.0
readme: README.md
authors:
  - The Muster contributors
description: Build a Slurm site from one config.yml, and keep it matching that file.
license_file: LICENSE
tags: [infrastructure, linux, cloud, slurm, hpc]
repository: ""
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*/__pycache__"
  - benchmarks
  - conftest.py
  - demo
  - dist
  - molecule
  - tests
