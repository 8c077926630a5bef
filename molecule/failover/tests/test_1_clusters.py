from tests.support.site import eventually


def test_a_job_goes_to_the_other_cluster_and_into_the_shared_history(site):
    job = site.submit("hostname", "-M", "south", "-p", "far")
    history = f"sacct -M south -a -X -n -P -j {job} -o Cluster,User,NodeList,State"
    eventually(lambda: site.controller.check_output(history) == "south|ada|s1|COMPLETED", "its record")
    assert site.host("s1").file(f"/tmp/job-{job}.out").content_string == "s1\n"
