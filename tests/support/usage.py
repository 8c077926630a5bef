"""What the host agent reads from Slurm about nodes and jobs, made from scontrol's and squeue's lines."""

from plugins.module_utils import usage


def node(name, state="IDLE", cpus=0, gres="(null)", used="", queues="q0"):
    return (
        f"NodeName={name} CPUAlloc={cpus} CPUEfctv=8 CPUTot=8 Gres={gres} GresUsed={used} NodeAddr=10.0.0.{name[1:]} "
        f"RealMemory=1024 AllocMem=0 State={state} Partitions={queues}\n"
    )


def reading(nodes, jobs=(), queues=1, calls=None):
    def ask(argv):
        (calls if calls is not None else []).append(argv)
        if argv[0] == "squeue":
            return "".join(f"{argv[-1].partition('%')[0]}{row}\n" for row in jobs)
        return "".join(nodes if argv[-1] == "node" else (f"PartitionName=q{n} State=UP\n" for n in range(queues)))

    return usage.read(ask)
