//! `serve`, `calibrate`, `validate` and `selftest`, with the stand-in device on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use crate::project::{Project, assert_says, column, rows};

/// A running `rgpusim serve`. Its small memory limit keeps a calibration short.
struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(project: &Project, flags: &[&str]) -> Self {
        let mut process = Command::new(env!("CARGO_BIN_EXE_rgpusim"))
            .current_dir(project.path(""))
            .args(["serve", "--device", "host", "--listen", "127.0.0.1:0", "--max-memory", "160 MiB"])
            .args(flags)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let banner = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address: banner.split(' ').nth(2).unwrap().to_owned() }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn a_calibration_says_what_it_measured_and_serves_an_experiment() {
    let project = Project::new();
    let output = project.command(0, &["calibrate", "--device", "host", "--quick", "--out", "mine.toml"]);
    assert_says(&output, &["our own, on loopback", "not a GPU", "blocking call", "d2h, pageable", "kernels, 2 and 4"]);

    let file: toml::Table = project.read("mine.toml").parse().unwrap();
    assert_eq!(file["source"]["kind"].as_str(), Some("measured"));
    assert_eq!(file["measurement"]["transport"].as_str(), Some("tcp"));
    assert_eq!(file["measurement"]["stand_in"].as_bool(), Some(true));
    assert_eq!(file["remote"]["d2h"]["curve"][0][0].as_str(), Some("4 B"));

    let samples = rows(&project.path("mine-samples/samples.csv"));
    let has = |wanted: [&str; 4]| {
        samples.iter().any(|row| ["route", "operation", "memory", "sharing_clients"].map(|key| &row[key]) == wanted)
    };
    for route in ["local", "remote"] {
        assert!(
            has([route, "record", "", ""]) && has([route, "spaced_launch", "", ""]) && has([route, "kernel", "", "4"])
        );
    }
    assert!(has(["local", "h2d", "pageable", ""]) && has(["remote", "h2d", "pinned", ""]));
    assert!(has(["wire", "d2h", "", ""]));
    assert_says(&project.read("mine-samples/copy-times.svg"), &["bare wire", "not a GPU"]);

    let output = project.run(&["cluster.calibration=mine.toml", "workload.recorded_link=mine-samples/link.toml"]);
    assert_says(&output, &["warning", "says nothing of a GPU"]);
    assert_says(&project.summary()[0]["calibration"], &["mine (measured) of a stand-in, not a GPU"]);

    let before = project.read("mine.toml");
    let output = project.command(2, &["calibrate", "--device", "host", "--quick", "--out", "mine.toml"]);
    assert_says(&output, &["mine.toml", "--force"]);
    assert_eq!(project.read("mine.toml"), before);
}

#[test]
fn a_validation_covers_each_kind_of_application_and_shows_a_wrong_calibration() {
    let project = Project::new();
    let slow = project.read("bulk.toml").replace("sync_call = \"0 us\"", "sync_call = \"1 s\"");
    let server = Server::start(project.write("slow.toml", slow), &[]);
    let output = project.command(0, &["validate", "slow.toml", "--server", &server.address]);
    assert_says(&output, &["remote: median error", "was not measured by `rgpusim calibrate`", "slow-validation"]);

    let table = rows(&project.path("slow-validation/validation.csv"));
    assert_says(&column(&table, "bound_by").join(" "), &["compute", "copies", "calls"]);
    assert_says(&column(&table, "clients").join(" "), &["1", "2", "3"]);
    // 700 calls of 1 s in each cycle.
    let poller = table.iter().find(|row| row["app"] == "poller").unwrap();
    let [predicted, cycles, error] = ["predicted_s", "cycles", "error"].map(|key| poller[key].parse::<f64>().unwrap());
    assert!((700.0..720.0).contains(&(predicted / cycles)) && error > 1.0, "{poller:?}");
    assert_says(&project.read("slow-validation/validation.svg"), &["predicted", "measured", "3 × filter"]);
}

/// Two kernels of 3 ms that overlap, a query, and a copy of 1 MB that waits for the first.
const SEQUENCE: &str = "step,ns,stream,bytes,after
async,1000000,,,
kernel,3000000,0,,
async,0,,,
kernel,3000000,1,,
query,0,,,
blocking,0,,,2
download,500000,0,1000000,
";

#[test]
fn a_sequence_of_calls_runs_for_real_and_shows_a_wrong_calibration() {
    let project = Project::new();
    let slow = include_str!("../cases/round.toml").replace("sync_call = \"6 us\"", "sync_call = \"100 s\"");
    project.write("slow.toml", slow).write("calls.csv", SEQUENCE).write("a,b.toml", "sequence = \"calls.csv\"");
    let server = Server::start(&project, &[]);
    let output = project.command(0, &["validate", "slow.toml", "--app", "a,b.toml", "--server", &server.address]);
    assert_says(&output, &["remote: median error", "as recorded", "say nothing of a GPU"]);

    let [row] = &rows(&project.path("slow-validation/validation.csv"))[..] else { panic!("one app has one row") };
    assert_eq!([&row["app"], &row["bound_by"]], ["a,b", "calls"]);
    // As recorded, 1 + 3 + 0.5 ms. On one stream 1 + 3 + 3 ms, and 125 + 10 - 2 us for the copy without its call.
    assert_eq!([&row["recorded_local_s"], &row["local_s"]], ["0.004500", "0.007133"]);
    // The query and the copy take 100 s each, in the model alone.
    let [predicted, error] = ["predicted_s", "error"].map(|key| row[key].parse::<f64>().unwrap());
    assert!((200.0..210.0).contains(&predicted) && error > 1.0, "{row:?}");
    assert_says(&project.read("slow-validation/validation.svg"), &["a,b", "no remoting"]);
}

#[test]
fn an_app_with_no_sequence_or_an_endless_one_is_not_run() {
    let project = Project::new();
    project.write("totals.toml", "kernel = \"1 ms\"").write("long.toml", "sequence = \"calls.csv\"");
    project.write("calls.csv", "step,ns\nhost,3600000000000\n");
    let validate = |app| project.command(2, &["validate", "bulk.toml", "--device", "host", "--app", app]);
    assert_says(&validate("totals.toml"), &["totals.toml", "no `sequence`", "rgpusim import app"]);
    assert_says(&validate("long.toml"), &["long", "600 s", "--step"]);
    assert!(!project.path("bulk-validation").exists());
}

#[test]
fn a_server_with_a_token_admits_only_those_who_have_it() {
    let project = Project::new();
    project.write("right", "0123456789abcdef\n").write("wrong", "fedcba9876543210").write("short", "abc");
    let server = Server::start(&project, &["--token-file", "right"]);
    let selftest =
        |status, flags: &[&str]| project.command(status, &[&["selftest", "--server", &server.address], flags].concat());
    assert_says(&selftest(0, &["--token-file", "right"]), &["all checks hold", "not a GPU"]);
    assert_says(&selftest(1, &["--token-file", "wrong"]), &[&server.address, "token is wrong"]);
    assert_says(&selftest(2, &["--token-file", "short"]), &["short", "16 characters"]);
    assert_says(&selftest(2, &["--token-file", "right", "--device", "cuda"]), &["another device", "stand-in"]);
    assert_says(&selftest(2, &["--token", "0123456789abcdef"]), &["unexpected argument"]);
}

#[test]
fn a_server_that_others_could_reach_needs_a_token() {
    let output = Project::new().command(2, &["serve", "--device", "host", "--listen", "0.0.0.0:0"]);
    assert_says(&output, &["needs a token", "RGPUSIM_TOKEN"]);
}

#[test]
fn a_server_that_dies_leaves_an_error_and_no_file() {
    let project = Project::new();
    let (before, mut server) = (project.files(""), Server::start(&project, &[]));
    let (address, log) = (server.address.clone(), BufReader::new(server.process.stderr.take().unwrap()));
    std::thread::scope(|scope| {
        // The first client to leave only asked for the device, and the next four have tested sharing.
        scope.spawn(move || (log.lines().take(5).count(), drop(server)));
        let output = project.command(1, &["calibrate", "--server", &address, "--out", "mine.toml"]);
        assert_says(&output, &["lost the server", &address]);
    });
    assert_eq!(project.files(""), before);
    assert!(!project.path("mine-samples").exists());
}

#[test]
fn a_place_that_cannot_be_written_is_refused_before_any_connection() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let output = Project::new().command(2, &["calibrate", "--server", &address, "--out", "nowhere/mine.toml"]);
    assert_says(&output, &["nowhere/mine.toml", "cannot write there"]);
}

#[test]
fn a_rate_that_the_wire_limited_caps_no_faster_link_without_a_warning() {
    // The remote copies of this calibration go at 6 GB/s, and the local ones at 10.
    let says_capped = |wire: &str, link: &str| {
        let project = Project::new();
        let wire = format!("\n[wire]\nbandwidth = \"{wire}\"\nlatency = \"1 us\"\n");
        project.write("bulk.toml", include_str!("../cases/round.toml").to_owned() + &wire);
        let warns = project.run(&[&format!("cluster.network.bandwidth={link}")]).contains("limited its remote copies");
        assert_eq!(project.summary()[0]["calibration"].contains("capped"), warns);
        warns
    };
    assert!(says_capped("6.1 GB/s", "25 GB/s"));
    assert!(!says_capped("6.1 GB/s", "6.1 GB/s"), "the link is that wire");
    assert!(!says_capped("20 GB/s", "25 GB/s"), "the layer set the rate");
}

#[test]
fn a_curve_sets_the_time_of_a_copy() {
    // Remotely, 100 MB lies halfway between 20 and 80 ms, so the cycle is 10 + 50 + 70 + 20 ms against 100 locally.
    let project = Project::new();
    let curved = "[local]\nsync_call = '0 s'\nasync_call = '0 s'\n\
        h2d = { latency = '0 s', bandwidth = '10 GB/s' }\nd2h = { latency = '0 s', bandwidth = '10 GB/s' }\n\
        [remote]\nsync_call = '0 s'\nasync_call = '0 s'\nd2h = { latency = '0 s', bandwidth = '10 GB/s' }\n\
        h2d = { latency = '0 s', bandwidth = '10 GB/s', curve = [['50 MB', '20 ms'], ['150 MB', '80 ms']] }\n";
    project.write("bulk.toml", format!("name = 'curved'\nsource = {{ kind = 'assumed' }}\n{curved}"));
    project.write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus,app\na,0,1000,1,1,2,solver\n");
    project.run(&["policy.placement=rgpu-exclusive"]);
    assert_eq!(column(&project.jobs(0), "execution_time"), ["1500"]);

    assert_says(&project.run(&[]), &["the curve of remote.h2d disagrees with its `bandwidth`"]);

    project.edit("bulk.toml", "'150 MB'", "'15 MB'");
    assert_says(&project.command(2, &["check", "experiment.toml"]), &["bulk.toml:12", "sizes must rise"]);
}
