---
show:
  - name
  - defaults
  - controller
  - nodes
  - topology
  - queues
  - configless
  - users
  - groups
  - gpu
  - accounting
  - storage
  - mpi
  - health
  - monitoring
  - rest
  - cyclecloud
  - azure
  - version
show.nodes[]: [names, gpus]
show.nodes[].gpus: [count, type]
show.topology: [switches]
show.topology.switches[]: [name, nodes]
show.queues[]: [backend, spot, disk, warm_nodes, retry_time, azure, name, nodes, default, max_time, vm_size, max_nodes]
show.queues[].disk: [ephemeral]
show.queues[].azure: [accelerated_networking]
show.users[]: [name, uid, groups, shell]
show.groups[]: [name, gid]
show.gpu: [lock_outside_jobs]
show.accounting: [shared, database, accounts]
show.accounting.database: [port, name, user]
show.accounting.accounts[]: [name, parent, users]
show.storage[]: [path, server, type, hosts, root_squash, mode]
show.health: [interval, free_space, gpus, infiniband, infiniband_links]
show.health.free_space: [/var/tmp]
show.monitoring: [node_exporter, queue_metrics, queue_metrics_port]
show.rest: [port]
show.cyclecloud: [url, username, password, region, subnet, scheduler]
show.azure: [subscription, resource_group, region, subnet, credential, endpoint, authority]
show.azure.credential: [kind]
