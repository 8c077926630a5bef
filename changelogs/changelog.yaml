---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: The first release. It reads config.yml format 1, and writes controller state format 1.
