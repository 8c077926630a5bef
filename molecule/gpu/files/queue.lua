function slurm_job_submit(job, queues, uid)
    job.comment = job.comment .. "+queue"
    return slurm.SUCCESS
end
