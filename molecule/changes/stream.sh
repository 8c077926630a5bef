#!/bin/sh
# Keeps a few short jobs in the open queues until /tmp/stream.stop appears, and lists their ids in /tmp/stream.ids.
until [ -e /tmp/stream.stop ]; do
    if [ "$(squeue -h -n stream | wc -l)" -lt 3 ]; then
        queues=$(sinfo -h -o '%R %a %D' | awk '$2 == "up" && $3 > 0 {print $1}' | shuf -n "$(shuf -n 1 -i 1-2)" | paste -sd,)
        sbatch --parsable -J stream -p "$queues" --mem=50 --no-requeue -D /tmp -o /tmp/stream-%j.out \
            --wrap 'sleep 3; srun sleep 2' >> /tmp/stream.ids
    fi
    sleep 2
done
