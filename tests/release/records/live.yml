---
plan: [steps, pending, refusals, errors, notes, warnings]
plan.steps[]: [cluster, action, target, reason, hosts, diff, removes]
plan.pending[]: [cluster, target, jobs, reason]
status: [clusters, errors, notes]
status.clusters[]: [name, slurm, metadata, queues, removals, rollouts, topology, nodes, jobs]
status.clusters[].metadata: []
status.clusters[].queues[]:
  - name
  - state
  - nodes
  - running
  - pending
  - node_states
  - cpus
  - gpus
  - memory
  - default
  - slot_type
  - slots
  - defaults
  - metadata
status.clusters[].queues[].node_states: []
status.clusters[].queues[].cpus: [used, free, total]
status.clusters[].queues[].gpus: [used, free, total]
status.clusters[].queues[].memory: [used, free, total]
status.clusters[].queues[].slots: [used, free, total]
status.clusters[].queues[].defaults: [max_time, memory_per_cpu]
status.clusters[].queues[].metadata: []
status.clusters[].removals[]: [kind, target, jobs]
status.clusters[].topology[]: [name, switches, nodes]
status.clusters[].nodes[]: [name, state, flags, reason, address, queues, cpus, gpus, memory]
status.clusters[].nodes[].cpus: [used, total]
status.clusters[].nodes[].gpus: [used, total]
status.clusters[].nodes[].memory: [used, total]
status.clusters[].jobs[]: [id, state, queues, nodes, user, cpus, time, reason, name, tasks]
