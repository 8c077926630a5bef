def test_slurmrestd_answers_on_a_cluster_without_accounting(site):
    with site.editing() as config:
        config["rest"] = True
    site.apply()
    api = "v0.0.38" if "22.05" in site.controller.check_output("sinfo --version") else "v0.0.42"
    ask = f'curl -sf -H "X-SLURM-USER-NAME: ada" -H "X-SLURM-USER-TOKEN: $SLURM_JWT" localhost:6820/slurm/{api}/nodes'
    assert '"n2"' in site.host("ctl", "ada").check_output(f"export $(scontrol token); {ask}")
