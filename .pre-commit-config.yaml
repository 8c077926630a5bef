---
# The hooks use the locked tools in .venv, which `make unit` installs.
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff check, entry: .venv/bin/ruff check --fix, language: system, types: [python]}
      - {id: format, name: ruff format, entry: .venv/bin/ruff format, language: system, types: [python]}
      - {id: mypy, name: mypy, entry: .venv/bin/mypy, language: system, types: [python], pass_filenames: false}
      - id: ansible-lint
        name: ansible-lint
        entry: sh -c 'PATH=.venv/bin:$PATH ansible-lint --offline'
        language: system
        files: ^(playbooks|roles|molecule)/.*\.yml$
        pass_filenames: false
