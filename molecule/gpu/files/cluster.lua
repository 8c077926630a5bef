function slurm_job_submit(job, queues, uid)
    if job.name == "forbidden" then
        slurm.log_user("not under that name")
        return slurm.ERROR
    end
    job.comment = "cluster:" .. (job.partition or "")
    return slurm.SUCCESS
end

function slurm_job_modify(change, job, queues, uid)
    return slurm.SUCCESS
end
