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
  0.2.0:
    changes:
      major_changes:
        - >-
          A change that can touch jobs goes to a canary node first, is proved with test jobs, and is put back on all hosts if
          one fails. Apply ends with what it proved. See docs/proof.md, also for `test_jobs`, `--skip-test-jobs` and
          `--test-cloud`.
        - >-
          A change is made under jobs only if a table says that it is safe. Changes that would strand a pending job, purge a
          reservation or leave a host with jobs behind wait. So do ports, `SelectTypeParameters` and lowered timeouts;
          removing `containers` is refused under jobs. See docs/safety.md.
        - >-
          A node that is down, drained or marked `out_of_service` gives a warning and fails no run. See
          docs/dead-nodes.md.
        - >-
          A host keeps its Slurm packages, whether Debian's, SchedMD's, EPEL's or OpenHPC's, and no install removes or
          downgrades a package. Ubuntu 22.04 and EL 8 and 10 are known, and any other system with apt or dnf gets a warning.
        - >-
          Slurm is upgraded under running jobs, with slurmdbd first and its conversion rehearsed on a copy, and then the nodes
          in waves. A `packages.slurm.version` with a maintenance release, such as 24.11.6, now asks for at least that one;
          write 24.11 to leave hosts as they are. `status` shows who runs which. See docs/upgrading.md.
        - >-
          config.yml takes `include`, `{var: NAME}`, `hooks`, `sysctl`, `templates`, and `null` for a Slurm option. `files`,
          `storage` and `packages.extra` choose hosts by name, queue or feature. See docs/own-work.md and docs/staging.md.
        - >-
          `muster.hpc.site` works within another playbook, under `--limit` and `--tags`, and fails only the hosts that are
          at fault. The commands take `-e`, `-K`, `--tags` and Ansible's Vault flags. See docs/ansible.md.
        - A plan sums routine installation up. `--diff` shows every step and diff, as a plain `plan` did.
        - >-
          `plan --out` saves a plan for `apply --plan`, and `plan --markdown` words it for a pull request. `muster history` lists
          earlier runs and prints their configs. `muster rehearse` tries a change on a small lab, under jobs. See docs/review.md.
        - "`muster why` turns Slurm's reason for a job or a node into its cause, and the line of config.yml. See docs/why.md."
        - config.yml takes `directory`, `logins`, `modules`, `podman`, `pyxis`, `portal`, `mail` and `reservations`. See docs/researchers.md.
        - >-
          Queues take `accounts` and limits, QOS and accounts take `slurm`, and `accounting.host` gives slurmdbd a host of its own.
          `muster lab forward` opens a lab host's port to a browser.
        - >-
          Accounts take a `budget`, `job_limits` and `coordinators`, and `muster usage` shows what they have used. A plan notes admins and QOS
          that were made by hand, and `validate` warns of limits that nothing enforces.
        - >-
          `muster check` tests nodes with jobs. The health check reads Xids, ECC, NVLink, throttling and InfiniBand's counters. `gpus.mig` partitions cards.
          NVIDIA's driver comes with Fabric Manager and the open modules where they are needed. `monitoring` has GPU metrics, alerts and dashboards.
        - >-
          From 8 hosts on, runs fan out through ClusterShell, also by way of `ssh.gateways`; `muster_fan_out` forces either way.
          `packages.cache` fetches each package once. See docs/many-hosts.md.
      minor_changes:
        - >-
          A host that does not answer within `muster_observe_timeout` (3 minutes) or `muster_work_timeout` (4 hours) counts as unreachable.
          Where a run fans out, Ansible's recap lists one host and those that failed.
        - >-
          A node that the health check drains four times in a day stays out until you resume it. `health.failures_a_day: 0` keeps the old behaviour.
          A GPU job no longer starts on a board whose Fabric Manager does not run. Images with a GPU driver are built again once.
        - >-
          A unit, a drop-in or a sysctl file under `files` now takes effect. The first apply enables and starts such a unit
          if it has an `[Install]` section; `enable: false` prevents that. A path that Muster writes itself is refused.
        - >-
          The playbooks no longer set `ansible_python_interpreter` and `ansible_pipelining` for your own tasks, and follow
          ansible.cfg where it sets them.
        - >-
          Cloud queues have costs, budgets, zones, Trusted Launch and a first-run check, and another queue may span their
          nodes. The plan checks sizes, images and subnets with Azure, and asks its public price list unless
          `cost.lookup` is false. `azure.bootstrap` can make a disk for /home. CycleCloud takes Entra ID and a pinned
          certificate.
        - New Azure VMs have accelerated networking where their size has it, and a boot log.
        - The lab's CycleCloud keeps a node array that it is asked to delete, unless `lab up` has `--deletable-arrays`.
        - "`ansible-builder` can build an execution environment from the collection."
        - "`muster maintain --nodes` may name login hosts and controllers."
        - "`muster lab up` takes `--os debian-14`, with Slurm 26.05, and `--rootfs`."
        - >-
          The GPU lock leaves authselect's files alone and brings an SELinux module. Homes on NFS get SELinux's boolean, and
          Apptainer from an archive its AppArmor profile on Ubuntu 24.04.
        - >-
          New defaults give jobs the node's limit on locked memory, make `scontrol reboot` work, start the daemons after
          SSSD and size MariaDB as SchedMD advises. The first apply restarts those daemons, under running jobs. See
          docs/defaults.md.
        - >-
          Import keeps repeated `Prolog` and `Epilog` lines, `PowerAction` lines and what dynamic nodes read, and lists how
          its result differs from the source. The new keys are `gres_conf` and `power_actions`.
        - >-
          `--allow-mass-removal` is also needed for users, shares, accounts, QOS, node arrays and scale sets, and for all
          of two or more.
        - An unknown or empty `muster_` variable is refused, so your own variables need another prefix.
        - Steps and messages use plainer words. Actions and targets in JSON are unchanged.
        - A unit, a user, a group membership, a package hold and a folder's owner and mode go back to how Muster found them
          once they leave config.yml. So an account that was on a host before Muster is no longer locked. What 0.1.0 set
          up is undone as before.
        - A unit that was masked before Muster wanted it is unmasked, and masked again afterwards.
        - Folders that Muster made are removed once they are empty and unused.
        - >-
          config.yml spells `user` and `credential` the same in every section. `username` and `credentials` go on
          working, and `muster show` prints the same keys as before.
        - >-
          Where a release of ansible-core has changed a private function, Muster takes Ansible's public way.
          `MUSTER_PUBLIC_ANSIBLE_API=1` always does.
        - Muster depends on ClusterShell, psutil, trustme and webencodings.
      bugfixes:
        - >-
          A job's `srun` no longer fails for starting as a daemon restarts or reconfigures. Controllers and nodes that
          lack `nftables` get it for that, except with `defaults: slurm`. See docs/safety.md.
        - A slurmd that is restarted during its reconfigure no longer takes 90 seconds to stop.
        - With `check_on_return`, a node that is slow to answer after its resume no longer skips its test.
        - Two jobs of one user that first run Podman at the same moment no longer fail.
        - "`rest:` works on a cluster without accounting."
        - A reservation on a queue's nodes no longer makes a change to that queue fail.
        - A drained node keeps its reason when Slurm refuses its new definition.
        - A node that Slurm refused over `RestrictedCoresPerGPU` or reserved cores is resumed after a rollback.
        - Pending jobs are no longer stranded by `node_sets`, by the defaults for each GPU, or for being `--exclusive`.
        - A change under which Slurm refuses plain jobs is put back on a busy cluster and on one with GPUs too.
        - A rollback also resumes the nodes that came back into service under an unproved change, and that it then drained.
        - A site's first health check is no longer put back because one kind of node is full.
        - A file that one of Slurm's settings still needs, such as job_submit.lua, is no longer removed.
        - The file's changes to a queue take effect under `ReconfigFlags=KeepPartInfo` and `KeepPartState`.
        - A login host keeps its slurmd while a queue under `reconcile.keep` has it as a node.
        - A kind of node that is full stays "Not proved" until it has room, even if test jobs passed on other kinds.
        - A lab comes up for a file that has both `home_disk` and a share for /home.
        - A setting that waits until no job runs, such as `SlurmdPort`, also waits for an `srun` or `salloc` that is queued.
        - On Slurm 22.05, a node that a bad hook drained is resumed although a reconfigure has come between.
        - A slurmd starts on a node whose `hostnames` is not what the host calls itself.
        - Blocks that leave out nodes which a pending job needs wait for that job.
        - The second test job no longer preempts a user's job on a node that has room for only one.
        - A setting that slurmdbd dies of fails within seconds, and is put back, also on a host of its own.
        - A node that misses a reconfigure reads its new files all the same, on Slurm 22.05 and when it is configless.
        - A budget that would strand a pending job is refused.
        - >-
          VM sizes have their real sockets, and HBv5 its real memory. Such nodes are redefined once they are idle.
        - >-
          An Azure queue with GPUs and no driver, or with an ephemeral disk that its size lacks, is refused, as its VMs
          could never work.
        - >-
          Slurm installs on Microsoft's HPC images, galleries take Muster's images, roles that arrive late are waited for,
          a placement group can change its size, and a throttled queue holds up no other. Uploaded images, and those for
          InfiniBand sizes, are built once more.
        - A CycleCloud array keeps its own `CloudInit`.
        - A failed installation shows dpkg's own error.
        - Validating, rendering and planning take time in proportion to the number of queues, accounts and selectors.
        - After slurmd has crashed, the prolog no longer runs again for its running jobs, where a failure ended them.
        - >-
          Jobs start on dynamic nodes under Muster's default topology. A lower `MaxNodeCount` waits for jobs, and so does
          removing `node_sets` that a pending job needs.
        - A default for each GPU that no GPU node of a queue can meet is an error, also while all GPUs are taken.
        - "`disable_send_gids` in `LaunchParameters` changes only while no job runs, and can be removed again."
        - A range of job ids that leaves no room for a new job is put back, like such a `MaxJobCount`.
        - On cgroup v1, a change that would raise a running job's memory limit waits, as the job's next step failed.
        - Removing a node that missed an apply no longer leaves it drained under the pending jobs that need it.
        - From Slurm 23.11, files that a slurmd refuses at a reconfigure are put back, although it runs on with its old ones.
        - A node whose slurmd does not start is drained, so that no job is launched there.
        - A queue whose `SelectTypeParameters` leaves out the memory that the cluster counts is an error, as no step starts there.
        - A change of `SlurmUser` to root, or together with `StateSaveLocation`, can be taken back.
        - A controller whose slurmd fails when it becomes a node no longer stops the rollback, and every apply after it.
        - A `SlurmctldAddr` that does not lead to the controller is refused before Slurm's files change.
        - A node's layout with a 0 or an octal number in it waits for an idle node, as Slurm reads it otherwise.
        - A rollback gives a host that had missed an apply its own Slurm files back, and not ones that name a script it lacks.
        - From Slurm 25.05, a new cluster's controller can restart, or its backup take over, in its first five minutes.
        - From Slurm 23.11, a change just after a cloud node has joined no longer makes it look rebooted, which requeued its job.
        - dnf installs the release in `packages.slurm.version`, sees new packages, and counts a provided name as installed.
        - firewalld's ports open in the zone that the cluster's traffic meets.
        - On cgroup v2, `slurmstepd infinity` no longer counts as a job in the way of a driver swap.
        - >-
          `ReturnToService` is 1, so a node that you set down stays down after a boot. The first apply reconfigures Slurm
          for that, and starts the service `muster-return-to-service`, which resumes the nodes that Slurm itself set down.
        - Whose drain it is follows from who set it and from Muster's record, and no longer from its text.
        - A new `controller:` no longer starts an empty cluster on live nodes, and a new `StateSaveLocation` gets the state.
        - A queue keeps its `DefMemPerCPU` while one of its nodes has never been seen.
        - A link keeps the file, link or folder that it replaces, and puts it back.
        - A run that is killed while it puts an original back no longer loses that file.
        - The lines after a block that has lost its end marker are no longer deleted.
        - A damaged host.json, state.json or lock file stops the run before any change, with a message that names the
          host, the file and the way out.
        - A fresh install prints no deprecation warning, since cryptography is kept below 51.
        - The autoscaler ignores the reason that Slurm 24.11 still shows for a node that is back in service.
        - >-
          A value such as `muster_no_upgrade=y`, which is neither true nor false, is refused. For some variables it
          counted as false.
        - Collections are found wherever Ansible's settings put them, however ansible.cfg spells that.
