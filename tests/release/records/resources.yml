---
ctl users groups: [slurm, ada]
ctl users users: [slurm, ada]
ctl users files: [/etc/ssh/muster-keys/ada, /etc/ssh/sshd_config.d/90-muster-keys.conf]
ctl packages packages:
  - nfs-kernel-server
  - munge
  - libpmix-dev
  - curl
  - ca-certificates
  - tzdata
  - slurm-client
  - slurmctld
  - slurmrestd
  - slurm-wlm-jwt-plugin
  - slurmdbd
  - slurm-wlm-mysql-plugin
  - mariadb-server
  - prometheus-node-exporter
  - prometheus
ctl packages files: [/etc/apt/apt.conf.d/90muster-proxy]
ctl names blocks: [/etc/hosts]
ctl firewall files: [/usr/local/lib/muster/firewall]
ctl firewall commands:
  - open port 6817
  - open port 60001-63000
  - open port 6819
  - open port 9100
  - open port 9341
  - open port 2049
ctl nfs_server directories: [/home]
ctl nfs_server files: [/etc/exports.d/muster-home.exports]
ctl nfs_server commands: [start the NFS server]
ctl files files: [/etc/site.yml]
ctl munge directories: [/etc/munge]
ctl munge files: [/etc/munge/munge.key]
ctl munge units: [munge]
ctl mpi files: [/usr/local/lib/muster/pmix]
ctl apptainer files: [/usr/local/lib/muster/install-apptainer, /etc/apptainer/apptainer.conf, /usr/local/bin/apptainer]
ctl apptainer links: [/usr/local/bin/singularity, /usr/local/bin/run-singularity]
ctl apptainer commands: [install Apptainer 1.4.5 (e47536ed)]
ctl slurm_login directories: [/etc/slurm]
ctl slurm_controller directories: [/var/lib/slurm/slurmctld, /var/log/slurm]
ctl slurm_controller files: [/etc/systemd/system/slurmctld.service, /etc/logrotate.d/slurmctld]
ctl slurm_controller units: [slurmctld]
ctl rest groups: [slurmrestd]
ctl rest users: [slurmrestd]
ctl rest files:
  - /etc/muster/rest/jwt.key
  - /etc/systemd/system/slurmrestd.service
  - /etc/systemd/system/slurmctld.service.d/muster-rest.conf
  - /usr/local/sbin/muster-rest-check
ctl rest units: [slurmrestd]
ctl accounting files:
  - /etc/muster/accounting/slurm.conf
  - /usr/local/lib/muster/accounting
  - /etc/slurm/slurmdbd.conf
  - /etc/systemd/system/slurmdbd.service
  - /etc/mysql/mariadb.conf.d/60-muster.cnf
ctl accounting commands: [start MariaDB, give slurmdbd its database, reach slurmdbd]
ctl accounting units: [slurmdbd]
ctl monitoring files:
  - /usr/local/lib/muster/metrics/queue_metrics.py
  - /usr/local/lib/muster/metrics/usage.py
  - /usr/local/lib/muster/metrics/process.py
  - /usr/local/lib/muster/metrics/slurm_output.py
  - /etc/systemd/system/muster-metrics.service
  - /etc/prometheus/prometheus.yml
  - /etc/default/prometheus
ctl monitoring commands: [reach the queues' metrics, reach Prometheus]
ctl monitoring units: [prometheus-node-exporter, muster-metrics, prometheus]
gpu1 users groups: [slurm, ada]
gpu1 users users: [slurm, ada]
gpu1 users files: [/etc/ssh/muster-keys/ada, /etc/ssh/sshd_config.d/90-muster-keys.conf]
gpu1 packages packages:
  - nfs-common
  - munge
  - libpmix-dev
  - libpam-systemd
  - libpam-slurm-adopt
  - curl
  - ca-certificates
  - tzdata
  - slurm-client
  - slurmd
  - dbus
  - prometheus-node-exporter
gpu1 packages files: [/etc/apt/apt.conf.d/90muster-proxy]
gpu1 names blocks: [/etc/hosts]
gpu1 firewall files: [/usr/local/lib/muster/firewall]
gpu1 firewall commands: [open port 6818, open port 60001-63000, open port 9100]
gpu1 storage files:
  - /usr/local/lib/muster/shares/shares.py
  - /usr/local/lib/muster/shares/homes.py
  - /usr/local/lib/muster/shares/process.py
  - /usr/local/sbin/muster-shares
  - /etc/systemd/system/muster-shares.service
  - /etc/systemd/system/slurmd.service.d/muster-shares.conf
  - /usr/local/lib/muster/shares/mounts/home.json
gpu1 storage commands: [mount /home]
gpu1 storage units: [muster-shares]
gpu1 files files: [/etc/site.yml]
gpu1 munge directories: [/etc/munge]
gpu1 munge files: [/etc/munge/munge.key]
gpu1 munge units: [munge]
gpu1 mpi files: [/usr/local/lib/muster/pmix]
gpu1 gpu files:
  - /usr/local/lib/muster/gpu/driver
  - /usr/local/lib/muster/gpu/check/gpu_check.py
  - /usr/local/lib/muster/gpu/check/gpu_fence.py
  - /usr/local/lib/muster/gpu/check/gpus.py
  - /usr/local/lib/muster/gpu/check/process.py
  - /usr/local/sbin/muster-gpu-check
  - /etc/systemd/system/slurmd.service.d/muster-gpu.conf
  - /usr/local/lib/muster/gpu/access
  - /usr/local/lib/muster/gpu/pam
  - /etc/systemd/system/user-.slice.d/10-muster-gpu.conf
  - /etc/systemd/system/cron.service.d/10-muster-gpu.conf
  - /etc/systemd/system/crond.service.d/10-muster-gpu.conf
  - /etc/systemd/system/atd.service.d/10-muster-gpu.conf
  - /etc/systemd/system/user-0.slice.d/10-muster-gpu.conf
  - /etc/systemd/system/user-runtime-dir@.service.d/10-muster-gpu.conf
gpu1 gpu commands: [install the GPU driver, hook into logins and cron, let admins use the GPUs]
gpu1 apptainer files:
  - /usr/local/lib/muster/install-apptainer
  - /etc/apptainer/apptainer.conf
  - /usr/local/bin/apptainer
gpu1 apptainer links: [/usr/local/bin/singularity, /usr/local/bin/run-singularity]
gpu1 apptainer commands: [install Apptainer 1.4.5 (e47536ed)]
gpu1 slurm_login directories: [/etc/slurm]
gpu1 slurm_node directories: [/var/log/slurm]
gpu1 slurm_node files: [/etc/systemd/system/slurmd.service, /etc/logrotate.d/slurmd]
gpu1 slurm_node units: [slurmd]
gpu1 jobs files:
  - /usr/local/lib/muster/jobs/prolog
  - /usr/local/lib/muster/jobs/task-prolog
  - /etc/slurm/job_container.conf
gpu1 health files:
  - /usr/local/lib/muster/health/health_check.py
  - /usr/local/lib/muster/health/gpu_check.py
  - /usr/local/lib/muster/health/gpu_fence.py
  - /usr/local/lib/muster/health/gpus.py
  - /usr/local/lib/muster/health/process.py
  - /usr/local/lib/muster/health/slurm_output.py
  - /usr/local/lib/muster/health/settings.json
  - /usr/local/sbin/muster-health
  - /usr/local/lib/muster/health/act
gpu1 monitoring units: [prometheus-node-exporter]
