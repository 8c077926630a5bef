# Labs need root, so what boots one runs under sudo unless you are root.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env env PYTHONDONTWRITEBYTECODE=1 "PATH=$(PATH)")
READY := .venv/ready
# Scenarios spend much of their time waiting for Slurm, so two more run than there are cores.
JOBS ?= $(shell expr $$(nproc) + 2)

# NAME.OS runs molecule/NAME on that system: debian-12 has Slurm 22.05, debian-13 has 24.11. The longest go first.
SCENARIOS := university.debian-13 changes.debian-12 cloud.debian-13 safety.debian-13 services.debian-13 gpu.debian-12 \
	operations.debian-12 repository.debian-12 images.debian-12 default.debian-12 cyclecloud.debian-12 failover.debian-12 adopt.debian-13 \
	review.debian-13 mpi.debian-12 azure.debian-12
# Sites this small do not fan out by themselves. These are made to, and the others go through Ansible.
FANNED_OUT := university changes cloud safety services gpu images failover azure mpi
ALL_SCENARIOS := $(foreach name,$(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml)),$(name).debian-12 $(name).debian-13)
ON_TESTING := $(patsubst %.debian-13,%.debian-14,$(filter %.debian-13,$(ALL_SCENARIOS)))

.PHONY: demo university test test-all unit lint lab-tests rehearsals takeover fleet install-tests ansible-tests oldest-ansible soak short-soak gpu-image examples nfs rpm cgroup2 upgrade benchmarks test-newest $(ALL_SCENARIOS) $(ON_TESTING)

demo: $(READY)
	@$(AS_ROOT) demo/run

university: $(READY)
	@$(AS_ROOT) demo/university

test: $(READY)
	@$(MAKE) --no-print-directory --keep-going --jobs=$(JOBS) --output-sync QUICK= \
		lint takeover $(SCENARIOS) rehearsals short-soak fleet unit lab-tests install-tests oldest-ansible

test-all:
	@$(MAKE) --no-print-directory test MUSTER_LONG=1 SCENARIOS="$(ALL_SCENARIOS)" FANNED_OUT=
	@$(MAKE) --no-print-directory --keep-going --jobs=$(JOBS) --output-sync MUSTER_LONG=1 \
		FANNED_OUT="$(basename $(SCENARIOS))" $(SCENARIOS)

# Fewer examples, fewer moments to kill a run at, and no test marked slow. `make test` runs `make unit QUICK=`.
QUICK = 1
# Tests make and delete many small files, some of them programs.
IN_MEMORY = $(shell findmnt -n -O +noexec /dev/shm >/dev/null || ! test -w /dev/shm || echo TMPDIR=/dev/shm)
WORKERS = $(shell nproc)

# Plugins are named, because pytest rewrites the assertions in every module of those that it finds by itself.
unit: $(READY)
	MUSTER_QUICK=$(QUICK) $(if $(QUICK),$(IN_MEMORY)) pytest -q --disable-plugin-autoload -p xdist -p hypothesispytest \
		-n $(WORKERS) --maxprocesses=4 --dist=worksteal --ignore=tests/system $(if $(QUICK),-m 'not slow')

lint: $(READY)
	ruff check .
	ruff format --check .
	mypy
	lint-imports
	ansible-lint --offline

lab-tests: $(READY)
	$(AS_ROOT) pytest -q -p no:cacheprovider tests/system/lab

rehearsals: $(READY)
	$(AS_ROOT) pytest -q -rP -p no:cacheprovider tests/system/rehearsal

takeover: $(READY)
	$(AS_ROOT) pytest -q -p no:cacheprovider tests/system/takeover

HOSTS = 10

fleet: $(READY)
	$(AS_ROOT) env MUSTER_FLEET=$(HOSTS) pytest -q -p no:cacheprovider tests/system/fleet

install-tests: $(READY)
	$(AS_ROOT) pytest -q -p no:cacheprovider tests/system/install

# The newest needs a newer Python: make ansible-tests ANSIBLE=2.22 PYTHON=python3.13
ANSIBLE = 2.18
PYTHON = python3
ANSIBLE_TESTS = tests/system/install
ANSIBLE_VENV = $(CURDIR)/.venv/ansible-$(ANSIBLE)

# The lock's versions are only preferred here, since that release of Ansible may need others.
ansible-tests: $(READY)
	@uv -q venv --clear --python $(PYTHON) --no-python-downloads $(ANSIBLE_VENV)
	@cp requirements-dev.lock $(ANSIBLE_VENV)/lock
	@echo 'ansible-core==$(ANSIBLE).* hypothesis pytest pytest-testinfra uv' | tr ' ' '\n' | UV_NATIVE_TLS=1 \
		uv -q pip compile --python $(ANSIBLE_VENV) pyproject.toml - -o $(ANSIBLE_VENV)/lock
	@UV_NATIVE_TLS=1 uv -q pip install --python $(ANSIBLE_VENV) --compile-bytecode -r $(ANSIBLE_VENV)/lock -e .
	@grep '^ansible-core==' $(ANSIBLE_VENV)/lock
	$(AS_ROOT) $(ANSIBLE_VENV)/bin/pytest -q -p no:cacheprovider $(ANSIBLE_TESTS)

oldest-ansible: $(READY)
	@$(MAKE) --no-print-directory ansible-tests ANSIBLE_TESTS=tests/system/install/test_ansible.py

$(ALL_SCENARIOS) $(ON_TESTING): $(READY)
	@$(AS_ROOT) env MUSTER_FAN_OUT=$(if $(filter $(basename $@),$(FANNED_OUT)),1,0) tools/scenario $(basename $@) $(subst .,,$(suffix $@))

# docs/soak.md has the variables: make soak SEED=7 CHANGES=200 SYSTEMS=debian-13 MINUTES=30 KEEP_GOING=1
CHANGES = 1000
SYSTEMS = debian-12 debian-13

soak: $(READY)
	@$(AS_ROOT) python -m tests.system.soak --changes $(CHANGES) --systems $(SYSTEMS) $(if $(SEED),--seed $(SEED)) \
		$(if $(MINUTES),--minutes $(MINUTES)) $(if $(KEEP_GOING),--keep-going) $(if $(FOLDER),--folder $(FOLDER)) \
		$(if $(LABS),--labs $(LABS)) $(if $(REPLAY),--replay $(REPLAY))

short-soak: $(READY)
	$(AS_ROOT) pytest -q -p no:cacheprovider tests/system/soak

gpu-image: $(READY)
	$(AS_ROOT) env MUSTER_IMAGE_TEST=nvidia pytest -s -p no:cacheprovider tests/system/images

examples: $(READY)
	$(AS_ROOT) pytest -p no:cacheprovider tests/system/examples

nfs: $(READY)
	$(AS_ROOT) env MUSTER_LONG=1 pytest -p no:cacheprovider tests/system/nfs

cgroup2: $(READY)
	$(AS_ROOT) env MUSTER_LONG=1 pytest -p no:cacheprovider tests/system/cgroup2

rpm: $(READY)
	$(AS_ROOT) pytest -q -p no:cacheprovider tests/system/rpm

# Debian testing's versions move, so `make test` has neither of these two.
test-newest: $(READY)
	@$(MAKE) --no-print-directory --keep-going --jobs=$(JOBS) --output-sync $(ON_TESTING)

upgrade: $(READY)
	$(AS_ROOT) pytest -x -rP -p no:cacheprovider tests/system/upgrade

benchmarks: $(READY)
	python -m benchmarks.offline
	python -m benchmarks.growth
	python -m benchmarks.resume
	python -m benchmarks.simulated
	$(AS_ROOT) python -m benchmarks.hosts $(HOST_OPTIONS)
	$(AS_ROOT) python -m benchmarks.fan_out $(FAN_OUT_OPTIONS)

$(READY): requirements-dev.lock pyproject.toml
	@command -v git >/dev/null && python3 -c 'import ensurepip' 2>/dev/null || \
		{ $(AS_ROOT) apt-get -qq update && $(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get -qq install git python3-venv; }
	@echo "Installing Muster and its tools into .venv"
	@test -x .venv/bin/pip || python3 -m venv .venv
	@pip -q --disable-pip-version-check install "$$(grep '^uv==' requirements-dev.lock)"
	@UV_NATIVE_TLS=1 uv -q pip install --python .venv --compile-bytecode -r requirements-dev.lock -e .
	@python -m compileall -q src plugins
	@touch $@
