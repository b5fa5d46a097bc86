//! The odd rows of each format, and the files that are refused.

use rgpusim_sim::Cpus;

use crate::read::checks::{assert_refused, read, seconds};
use crate::read::trace::{Limit, Remark};

fn ids(remarks: &[Remark]) -> Vec<&str> {
    remarks.iter().map(|remark| remark.id.as_str()).collect()
}

#[test]
fn swf_falls_back_on_what_a_job_was_given_and_counts_a_swapped_job_once() {
    let rest = "-1 -1 -1 -1 -1";
    let rows = ["1 0 -1 50 4 -1 -1 -1 -1 -1 5 7 8", "1 0 0 20 4 -1 -1 4 9 -1 2 7 8", "2 0 0 20 0 -1 -1 -1 9 -1 0 7 8"];
    let trace = read(&rows.map(|row| format!("{row} {rest}\n")).concat(), None).unwrap();
    let (job, record) = (&trace.jobs[0], &trace.records[0]);
    assert_eq!((job.shape.cpus, job.walltime, record.limit), (Cpus::from_milli(4000), seconds(50), Limit::Unstated));
    assert_eq!([&record.state, &job.user, &job.account].map(Option::as_deref), ["cancelled", "7", "8"].map(Some));
    assert_eq!((trace.jobs.len(), ids(&trace.skipped)), (1, vec!["1", "2"]));
    assert_refused("; MaxProcs: 4\n1 0 0 50 4\n", None, &["log:2", "5 fields"]);
    assert_refused(&format!("1 0 0 -7 4 -1 -1 4 9 -1 1 7 8 {rest}"), None, &["field 4", "negative"]);
}

#[test]
fn batsim_names_a_profile_that_has_no_run_time() {
    let file = |profile: &str| {
        format!(
            "{{\"jobs\": [\n{{\"id\": 1, \"subtime\": 0, \"res\": 1, \"profile\": \"p\"}}],\n\"profiles\": {profile}}}"
        )
    };
    assert_refused(&file(r#"{"p": {"type": "parallel_homogeneous"}}"#), None, &["simulated platform"]);
    assert_refused(&file(r#"{"p": {"type": "composed", "seq": []}}"#), None, &["composed of others"]);
    assert_refused(&file(r#"{"p": {"type": "delay"}}"#), None, &["log:3", "no `delay`"]);
    assert_refused(&file("{}"), None, &["log:2", "no profile `p`"]);
    assert_refused(r#"[{"jobid": "a"}]"#, None, &["not a Batsim workload"]);
}

#[test]
fn an_instance_that_outlasts_the_trace_runs_for_the_part_that_it_saw() {
    let head = "instance_sn,cpu_request,gpu_request,memory_request,creation_time,scheduled_time,deletion_time";
    let trace =
        read(&format!("{head}\nold,1,1,1,,,30\nall,1,1,1,NaN,NaN,NaN\nnew,1,1,1,80,90,\nz,1,1,1,0,0,100"), None);
    let trace = trace.unwrap();
    assert!(trace.jobs.iter().map(|job| job.runtime).eq([30, 100, 10, 100].map(seconds)));
    assert!(trace.jobs.iter().map(|job| job.observed_wait).eq([None, None, Some(seconds(10)), Some(seconds(0))]));
    assert_eq!(ids(&trace.altered), ["old", "all", "all", "new"]);
}

#[test]
fn totals_that_do_not_divide_are_an_alteration() {
    let columns = r#"{ submit = 1, runtime = 2, nodes = 3, cpus = { column = 4, per = "job" } }"#;
    let trace = read("0,5,2,8\n0,5,2,7\n", Some(columns)).unwrap();
    assert_eq!((trace.jobs[1].shape.cpus, ids(&trace.altered)), (Cpus::from_milli(3500), vec!["2"]));
}

#[test]
fn a_mapping_that_could_mean_two_things_is_refused() {
    let cases = [
        ("cpus = 'c', nodes = 'n'", "per = \"node\""),
        ("cpus = 'c', memory = 'n'", "needs a `unit`"),
        ("cpus = 3", "every one by its position"),
        ("cpu = 'c'", "did you mean `cpus`"),
        ("cpus = 'cores'", "lacks `cores`"),
        ("cpus = { column = 'c', per = 'node' }", "needs `nodes`"),
        ("cpus = 'c', end = 't'", "not both"),
        ("cpus = 'c', start = 'day'", "unit = \"date\""),
        ("cpus = 'c', start = { column = 'day', unit = 'date' }", "all be dates"),
        ("user = 'c'", "needs a size"),
    ];
    for (keys, cause) in cases {
        let columns = format!("{{ submit = 't', runtime = 'r', {keys} }}");
        assert_refused("t,r,c,n,day\n0,5,1,1,2024-01-02 03:04\n", Some(&columns), &[cause]);
    }
}

#[test]
fn a_table_in_no_format_is_refused_for_what_it_is() {
    assert_refused("when,how long,size\n0,5,1\n", None, &["[workload.columns]"]);
    assert_refused("user,submit_time,size\nann,5,1\n", None, &["[workload.columns]"]);
    assert_refused("date,vcA,total\n2020-04-01,8,8\n", None, &["by day"]);
    assert_refused("name,cpus,memory_gib,gpus\nn,1,1,1\n", None, &["list of nodes"]);
}

#[test]
fn a_repeated_id_is_found_in_any_order() {
    let log = |ids: &[u32]| -> String {
        ids.iter().map(|id| format!("{id} 0 0 20 4 -1 -1 4 9 -1 1 7 8 -1 -1 -1 -1 -1\n")).collect()
    };
    assert_refused(&log(&[9, 10, 10]), None, &["log:3", "first used on line 2"]);
    assert_refused(&log(&[9, 10, 11, 9]), None, &["log:4", "first used on line 1"]);
    assert_refused(&log(&[9, 3, 12, 13, 12]), None, &["log:5", "first used on line 3"]);
    assert_eq!(read(&log(&[9, 3, 12, 10]), None).unwrap().jobs.len(), 4);
}
