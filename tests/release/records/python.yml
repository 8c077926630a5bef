---
muster.backends.protocol.Backend:
muster.backends.protocol.Backend.start: [pool, nodes, startup]
muster.backends.protocol.Backend.stop: [vms]
muster.backends.protocol.Backend.vms: [pools]
muster.backends.protocol.CloudError: a MusterError
muster.backends.protocol.CloudError.exit_code: equals 1
muster.backends.protocol.Pool:
  - queue
  - vm_size
  - image
  - spot=False
  - max_price=None
  - disk_gb=None
  - disk_type=None
  - ephemeral_disk=False
  - options=...
  - groups=...
muster.backends.protocol.Pool.disk_gb:
muster.backends.protocol.Pool.disk_type:
muster.backends.protocol.Pool.ephemeral_disk:
muster.backends.protocol.Pool.generation:
muster.backends.protocol.Pool.groups:
muster.backends.protocol.Pool.image:
muster.backends.protocol.Pool.max_price:
muster.backends.protocol.Pool.options:
muster.backends.protocol.Pool.queue:
muster.backends.protocol.Pool.spot:
muster.backends.protocol.Pool.vm_size:
muster.backends.protocol.Vm:
  - id
  - queue
  - node
  - state
  - address=''
  - generation=''
  - vm_size=''
  - image=''
  - failure=''
  - keep=False
muster.backends.protocol.Vm.address:
muster.backends.protocol.Vm.failure:
muster.backends.protocol.Vm.generation:
muster.backends.protocol.Vm.id:
muster.backends.protocol.Vm.image:
muster.backends.protocol.Vm.keep:
muster.backends.protocol.Vm.node:
muster.backends.protocol.Vm.queue:
muster.backends.protocol.Vm.state:
muster.backends.protocol.Vm.vm_size:
muster.backends.protocol.VmState:
muster.backends.protocol.VmState.EVICTED: equals evicted
muster.backends.protocol.VmState.FAILED: equals failed
muster.backends.protocol.VmState.RUNNING: equals running
muster.backends.protocol.VmState.STARTING: equals starting
muster.backends.protocol.VmState.STOPPING: equals stopping
muster.backends.protocol.connect: [backend, settings, state]
muster.cli.main.app:
muster.cli.main.main: []
muster.cli.main.run: []
muster.errors.InputError: a MusterError
muster.errors.InputError.exit_code: equals 2
muster.errors.MusterError: a MusterError
muster.errors.MusterError.exit_code: equals 1
muster.importers.azhop.import_azhop: [path, variables=...]
muster.importers.azhop.import_azhop():
muster.importers.azhop.import_azhop().remarks:
muster.importers.azhop.import_azhop().text:
muster.importers.slurm.import_slurm: [path, version=None, prefix=None, config_dir=None]
muster.importers.slurm.import_slurm():
muster.importers.slurm.import_slurm().remarks:
muster.importers.slurm.import_slurm().text:
muster.lab.Lab: [config_path]
muster.lab.Lab.add_host: [host, keyword rootfs=None, keyword prepare=None]
muster.lab.Lab.config_path:
muster.lab.Lab.connection_vars: [name]
muster.lab.Lab.default_system: []
muster.lab.Lab.down: []
muster.lab.Lab.exists:
muster.lab.Lab.gateway:
muster.lab.Lab.hosts: []
muster.lab.Lab.inventory: [groups=...]
muster.lab.Lab.is_running: [name]
muster.lab.Lab.listen: [port=0]
muster.lab.Lab.provide: [packages, progress=...]
muster.lab.Lab.remove_host: [name]
muster.lab.Lab.run: [host, argv, user='root', '**options']
muster.lab.Lab.service_is_running: [name]
muster.lab.Lab.service_log: [name]
muster.lab.Lab.shared_dir:
muster.lab.Lab.snapshot: [name]
muster.lab.Lab.ssh_argv: [host, argv, user='root', tty=False]
muster.lab.Lab.ssh_config: []
muster.lab.Lab.start_host: [name]
muster.lab.Lab.start_service: [name, argv, env=...]
muster.lab.Lab.state_dir:
muster.lab.Lab.stop_host: [name]
muster.lab.Lab.stop_service: [name]
muster.lab.Lab.systems: []
muster.lab.Lab.up: [hosts, os=None, progress=...]
muster.lab.LabHost: [name, gpus=0, gpu_vendor='nvidia']
muster.lab.LabHost.gpu_vendor:
muster.lab.LabHost.gpus:
muster.lab.LabHost.name:
muster.lab.standin.faults.Fault:
muster.lab.standin.faults.Fault.CAPACITY: equals capacity
muster.lab.standin.faults.Fault.DROP: equals drop
muster.lab.standin.faults.Fault.DROP_REPLY: equals drop-reply
muster.lab.standin.faults.Fault.NEVER_BOOTS: equals never-boots
muster.lab.standin.faults.Fault.QUOTA: equals quota
muster.lab.standin.faults.Fault.SERVER_ERROR: equals server-error
muster.lab.standin.faults.Fault.STOP_ERROR: equals stop-error
muster.lab.standin.faults.Fault.THROTTLE: equals throttle
muster.lab.standin.launch.running_in: [lab, name]
muster.lab.standin.launch.running_in():
muster.lab.standin.launch.running_in().boot_from: [rootfs]
muster.lab.standin.launch.running_in().ca:
muster.lab.standin.launch.running_in().command: [name, '**arguments']
muster.lab.standin.launch.running_in().evict: [address]
muster.lab.standin.launch.running_in().heal: []
muster.lab.standin.launch.running_in().inject: [fault, times=1, match='']
muster.lab.standin.launch.running_in().machines: []
muster.lab.standin.launch.running_in().port:
muster.lab.standin.launch.running_in().requests: []
muster.lab.standin.launch.running_in().unspent: []
muster.lab.standin.launch.running_in().url:
muster.render.offline.render_site: [site, version=None]
muster.site.load.read_site: [path, versions=None]
muster.site.load.read_site():
muster.site.load.read_site().clusters:
muster.site.load.read_site().select: [names]
muster.site.load.read_site().warnings:
muster.slurm.catalog.Option:
  - name
  - kind
  - cost
  - since=None
  - outdated=None
  - ignored=None
  - removed=None
  - use=''
  - alias=''
  - default=''
muster.slurm.catalog.Option.alias:
muster.slurm.catalog.Option.cost:
muster.slurm.catalog.Option.default:
muster.slurm.catalog.Option.ignored:
muster.slurm.catalog.Option.kind:
muster.slurm.catalog.Option.name:
muster.slurm.catalog.Option.outdated:
muster.slurm.catalog.Option.removed:
muster.slurm.catalog.Option.since:
muster.slurm.catalog.Option.use:
muster.slurm.catalog.Scope:
muster.slurm.catalog.lookup: [scope, key]
muster.slurm.catalog.options_of: [scope]
muster.slurm.costs.Cost:
muster.slurm.costs.Cost.ENDS_JOBS: equals 4
muster.slurm.costs.Cost.NONE: equals 0
muster.slurm.costs.Cost.RECONFIGURE: equals 1
muster.slurm.costs.Cost.RESTART_ALL: equals 3
muster.slurm.costs.Cost.RESTART_CONTROLLER: equals 2
muster.slurm.costs.node_list_cost: [version]
muster.slurm.costs.setting_cost: [scope, key, old, new, version]
muster.slurm.grammar.KEY:
muster.slurm.grammar.Line: [file, number, pairs]
muster.slurm.grammar.Line.error: [cause]
muster.slurm.grammar.Line.file:
muster.slurm.grammar.Line.number:
muster.slurm.grammar.Line.pairs:
muster.slurm.grammar.Line.place:
muster.slurm.grammar.MAX_CHARACTERS:
muster.slurm.grammar.MAX_INCLUDES:
muster.slurm.grammar.MAX_INCLUDE_DEPTH:
muster.slurm.grammar.quote: [value]
muster.slurm.grammar.read_lines: [files, path, cluster='', notes=None]
muster.slurm.hostlist.MAX_HOSTS:
muster.slurm.hostlist.MAX_MENTIONS:
muster.slurm.hostlist.MAX_RANGE:
muster.slurm.hostlist.count: [text]
muster.slurm.hostlist.expand: [text, limit=200000]
muster.slurm.hostlist.fold: [names]
muster.slurm.hostlist.natural_key: [name]
muster.slurm.model.NodeDefinition: [options=(), gres=()]
muster.slurm.model.NodeDefinition.get: [key, default='']
muster.slurm.model.NodeDefinition.gres:
muster.slurm.model.NodeDefinition.has_feature: [feature]
muster.slurm.model.NodeDefinition.is_in: [sets]
muster.slurm.model.NodeDefinition.options:
muster.slurm.model.Pairs:
muster.slurm.model.Partition: [nodes, options=..., sets=()]
muster.slurm.model.Partition.nodes:
muster.slurm.model.Partition.options:
muster.slurm.model.Partition.sets:
muster.slurm.model.Settings:
muster.slurm.model.SlurmConfig:
  - settings=...
  - controllers=()
  - nodes=...
  - addresses=...
  - hostnames=...
  - partitions=...
  - switches=...
  - cgroup=...
  - block_sizes=''
muster.slurm.model.SlurmConfig.addresses:
muster.slurm.model.SlurmConfig.block_sizes:
muster.slurm.model.SlurmConfig.cgroup:
muster.slurm.model.SlurmConfig.controllers:
muster.slurm.model.SlurmConfig.hostnames:
muster.slurm.model.SlurmConfig.nodes:
muster.slurm.model.SlurmConfig.partitions:
muster.slurm.model.SlurmConfig.settings:
muster.slurm.model.SlurmConfig.switches:
muster.slurm.model.Switch: [nodes=(), switches=()]
muster.slurm.model.Switch.nodes:
muster.slurm.model.Switch.switches:
muster.slurm.model.uses_blocks: [settings]
muster.slurm.options.Finding: [level, message]
muster.slurm.options.Finding.level:
muster.slurm.options.Finding.message:
muster.slurm.options.LIST_OPTIONS:
muster.slurm.options.canonical: [scope, key]
muster.slurm.options.check: [scope, key, value, version]
muster.slurm.reader.read_config: [files, directory='/etc/slurm']
muster.slurm.reader.read_with_notes: [files, directory='/etc/slurm', main='slurm.conf']
muster.slurm.reading.Reading: [notes=..., places=..., mentions=0]
muster.slurm.reading.Reading.known_nodes: [line, hostlist, nodes]
muster.slurm.reading.Reading.mentions:
muster.slurm.reading.Reading.names: [line, hostlist]
muster.slurm.reading.Reading.note: [line, remark]
muster.slurm.reading.Reading.notes:
muster.slurm.reading.Reading.one_each: [line, key, hostlist, count]
muster.slurm.reading.Reading.places:
muster.slurm.reading.Reading.set: [settings, key, value, line]
muster.slurm.reading.Reading.spelt: [scope, line, start=0]
muster.slurm.reading.brief: [names]
muster.slurm.reading.require_new: [what, name, defined, line]
muster.slurm.shape.Layout: [boards, sockets, cores_per_socket, threads_per_core, cpus]
muster.slurm.shape.Layout.boards:
muster.slurm.shape.Layout.cores_per_socket:
muster.slurm.shape.Layout.cpus:
muster.slurm.shape.Layout.sockets:
muster.slurm.shape.Layout.threads_per_core:
muster.slurm.shape.devices: [node]
muster.slurm.shape.layout: [node]
muster.slurm.shape.number: [node, key, default=0]
muster.slurm.shape.resources: [node]
muster.slurm.shape.shape: [node]
muster.slurm.side_files.read_topology: [lines, nodes, blocks, reading]
muster.slurm.side_files.with_gres: [nodes, lines, reading]
muster.slurm.times.format_duration: [seconds]
muster.slurm.times.format_slurm_time: [seconds]
muster.slurm.times.is_slurm_time: [text]
muster.slurm.times.parse_duration: [text]
muster.slurm.values.SLURM_YES:
muster.slurm.values.YAML_BOOLEANS:
muster.slurm.values.expected_instead: [option, value]
muster.slurm.values.slurm_value: [scope, key, value]
muster.slurm.version.DEFAULT:
muster.slurm.version.NEWEST_KNOWN:
muster.slurm.version.OLDEST:
muster.slurm.version.RELEASES:
muster.slurm.version.SlurmVersion: [year, month]
muster.slurm.version.SlurmVersion.month:
muster.slurm.version.SlurmVersion.parse: [text]
muster.slurm.version.SlurmVersion.year:
muster.slurm.version.can_join: [node, controller]
