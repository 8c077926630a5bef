---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: >-
        The first release. It builds a Slurm site from one config.yml, on your own hosts, in Azure or through CycleCloud,
        and keeps it matching that file. It reads config.yml format 1, and writes controller state format 1.
      known_issues:
        - It has never run against a live Azure or CycleCloud, on a real GPU, or on Ubuntu or EL9. See docs/tested.md.
