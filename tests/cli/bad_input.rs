//! Bad input ends in status 2, a message with the place and the cause, and no result.

use crate::project::Project;

#[test]
fn a_fault_in_the_experiment_is_shown_at_its_line() {
    for (old, new, place, cause) in [
        ("queue =", "placment =", ":28:1", "did you mean `placement`?"),
        ("\"fifo\"", "\"fifi\"", ":28:9", "did you mean `fifo`?"),
        ("[policy]", "[polcy]", ":27:2", "did you mean `policy`?"),
        ("latency = \"0 us\"", "topology = \"fattree\"", ":16:12", "did you mean `fat-tree`?"),
        ("latency = \"0 us\"", "topology = \"fat-tree\"", ":16:12", "needs `nodes_per_switch`"),
        ("latency = \"0 us\"", "link = \"fdrr\"", ":16:8", "did you mean `fdr`?"),
        ("5 GB/s", "5 GB", ":15:13", "needs a unit of bandwidth"),
        ("32 GiB", "32 Gb", ":10:10", "needs a unit of size"),
        ("5 GB/s", "0 GB/s", ":15:13", "must be positive"),
        ("\"70 ms\"", "70", ":24:10", "a string with a unit"),
        ("70 ms", "-70 ms", ":24:10", "is negative"),
        ("70 ms", "NaN ms", ":24:10", "not a finite number"),
        ("70 ms", "1e30 ms", ":24:10", "limit of 100 years"),
        ("kernel =", "kernal =", ":24:1", "did you mean `kernel`?"),
        ("format = 1", "format = 2\nnovelty = 1", ":1:10", "newer than this rgpusim"),
        ("format = 1", "replications = 1000000000", ":1:16", "limit of 10000"),
        ("format = 1", "replications = 0", ":1:16", "from 1"),
        ("count = 2", "count = 99999999999", ":8:9", "limit of 1000000"),
        ("cpus = 4", "cpus = -4", ":9:8", "is negative"),
        ("cpus = 4\n", "", ":6:1", "`cpus` is missing"),
        ("gpu_memory = \"16 GiB\"", "gpu_model = \"v1000\"", ":12:13", "did you mean `v100`?"),
        ("jobs.csv", "gone.csv", ":19:9", "there is no file `gone.csv`"),
        ("bulk.toml", "gone.toml", ":4:15", "there is no file `gone.toml`"),
        ("\"jobs.csv\"", "\"jobs.csv\"\napps = { solvr = 1 }", ":20:18", "did you mean `solver`?"),
        ("\"jobs.csv\"", "\"jobs.csv\"\nload = nan", ":20:8", "positive number"),
        ("\"jobs.csv\"", "\"jobs.csv\"\nwindow = { from = \"9 d\" }", ":20:10", "no job is in the window"),
        ("queue = \"fifo\"", "queue = \"fifo", ":28:14", "string"),
        (
            "[policy]",
            "[sweep]\n\"policy.select\" = [\"first-fit\", \"worst\"]\n[policy]",
            ":28:33",
            "unknown value `worst`",
        ),
        ("[policy]", "[sweep]\n\"policy.selct\" = [\"first-fit\"]\n[policy]", ":28:1", "did you mean `select`?"),
        ("[policy]", "[sweep]\n\"cluster.nodes.m.count\" = [1]\n[policy]", ":28:1", "unknown name `m`"),
        ("[policy]", "[[variants]]\nname = 'a'\nseed = 3\n[sweep]\nseed = [1]\n[policy]", ":29:8", "`seed` is swept"),
        ("[policy]", "[sweep]\nseed = []\n[policy]", ":28:8", "empty"),
        ("[policy]", "[sweep]\nseed = [1, 1]\n[policy]", ":28:8", "listed twice"),
    ] {
        Project::new().edit("experiment.toml", old, new).refuses(&[], &[&format!("experiment.toml{place}"), cause]);
    }
}

#[test]
fn a_fault_in_the_trace_is_shown_at_its_line() {
    for (old, new, line, cause) in [
        ("c,12.5", "c,-1", 4, "`submit`: `-1` is negative"),
        ("500.25", "NaN", 4, "`runtime`: `NaN` is not a finite number"),
        ("500.25", "1e18", 4, "limit of 100 years"),
        ("500.25", "soon", 4, "is not a number"),
        ("500.25", "", 4, "`runtime` is empty"),
        ("500.25", "500,25", 4, "the row has 8 cells"),
        ("500.25", "\"1,500\"", 4, "ambiguous"),
        ("500.25", "1 500.25", 4, "without separators of thousands"),
        ("c,", "# c,", 4, "may be a comment"),
        ("c,", "Total,", 4, "a spreadsheet's totals"),
        ("c,", "\n\na,", 6, "first used on line 2"),
        ("1,solver\nc", "1,solvr\nc", 3, "did you mean `solver`?"),
        (",2,1,solver", ",2", 3, "the row has 5 cells"),
        ("1000,1,2", "1000,0,2", 3, "`nodes`: must be a whole number from 1"),
        ("1000,1,2,1", "1000,1,2,0.5", 3, "`gpus`: must be a whole number"),
        ("b,", "\"b,", 3, "closing quote"),
        ("runtime,", "", 1, "lacks `runtime`"),
        (",app", ",apps", 1, "did you mean `app`?"),
        (",app", ",gpus", 1, "heads two columns"),
        ("id,", "z,0,5,1,1,0,\nid,", 1, "above the header"),
    ] {
        Project::new().edit("jobs.csv", old, new).refuses(&[], &[&format!("jobs.csv:{line}"), cause]);
    }
}

#[test]
fn an_empty_or_missing_file_is_named() {
    for name in ["experiment.toml", "jobs.csv", "bulk.toml"] {
        Project::new().write(name, "\n").refuses(&[], &[name, "empty"]);
        let project = Project::new();
        std::fs::remove_file(project.path(name)).unwrap();
        project.refuses(&[], &[name, "no file"]);
    }
    Project::new().write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus\n").refuses(&[], &["jobs.csv", "no jobs"]);
}

#[test]
fn a_fault_in_a_calibration_is_shown_in_that_file() {
    Project::new().edit("bulk.toml", "format = 1", "format = 7").refuses(&[], &["bulk.toml:1", "newer"]);
    Project::new().edit("bulk.toml", "10 GB/s", "0 GB/s").refuses(&[], &["bulk.toml:8", "positive"]);
    Project::new().edit("bulk.toml", "source =", "sauce =").refuses(&[], &["bulk.toml", "`source` is missing"]);
}

#[test]
fn a_fault_in_an_override_is_shown_in_the_argument() {
    Project::new().refuses(&["policy.placement=rgpu-exclusiv"], &["--set", "did you mean `rgpu-exclusive`?"]);
    Project::new().refuses(&["polic.queue=easy"], &["--set", "did you mean `policy`?"]);
    Project::new().refuses(&["policy.queue"], &["--set", "KEY=VALUE"]);
    Project::new().refuses(&["replications=10000", "sweep.seed=[1,2,3,4,5,6,7,8,9,10,11]"], &["limit of 100000 runs"]);
}

#[test]
fn a_fault_that_only_the_simulation_finds_leaves_no_result() {
    // At 1 B/s a cycle takes 200 million seconds.
    Project::new()
        .refuses(&["policy.placement=rgpu-exclusive", "cluster.network.bandwidth=1 B/s"], &["job `c`", "584 years"]);
    Project::new().refuses(&["apps.solver={ gpu_memory = '1 GiB' }"], &["`solver` takes no time"]);
}
