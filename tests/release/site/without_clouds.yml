---
# Every role that needs no cloud has work here. records/resources.yml lists what it leaves on hosts.
name: alpha
controller: ctl
login: door
addresses: {ctl: 192.0.2.2, door: 192.0.2.3, gpu1: 192.0.2.4}
nodes:
  - {names: gpu1, tmp_root: /scratch, gpus: {count: 2, vendor: nvidia, driver: {packages: [hello]}}}
queues:
  - {name: gpu, nodes: gpu1, environment: {LEVEL: queue}, allow_root: false}
users:
  - {name: ada, uid: 2001, ssh_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ada]}
packages: {proxy: "http://proxy.example.org:3128"}
files:
  - {path: /etc/site.yml, source: config.yml}
storage:
  - {path: /home, server: ctl}
gpu: {lock_outside_jobs: true}
containers: {binds: [/raid]}
accounting: true
mpi: true
firewall: true
keep_time: true
private_tmp: true
health: true
monitoring: {prometheus: true}
rest: true
