//! `report.html`, and the use of links.

use serde_json::json;

use crate::browser::Browser;
use crate::project::{Project, assert_numbers, assert_says, column, rows};

const RUN: [&str; 5] = ["run", "experiment.toml", "--out", "out", "--force"];
/// Of variants and jobs and, joined, of an app, a calibration and an unused column.
const NAMES: [&str; 5] = ["<script>alert(1)</script>", "</svg><b>", "=1+1", "$(x)", "{{7*7}}&amp;"];

/// Every other job borrows the GPU that `a` strands. The names are in all that the page shows.
fn hostile() -> Project {
    let (project, all) = (Project::new(), NAMES.concat());
    project.edit("bulk.toml", "name = \"bulk\"", &format!("name = 'calibration{all}'"));
    project.edit("experiment.toml", "name = \"n\"", "name = '</svg><script>'");
    project.edit("experiment.toml", "[apps.solver]", &format!("[apps.'app{all}']"));
    let jobs = NAMES.iter().zip(0..).map(|(name, at)| format!("{name},{},1000,1,2,1,app{all},\n", at / 2 * 1200));
    let jobs: String = jobs.collect();
    project.write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus,app,column{all}\na,0,3000,1,4,0,,\n{jobs}"));
    project.append("[sweep]\n'cluster.network.bandwidth' = ['10 GB/s', '900 MB/s', '2 GB/s']\n");
    project.append("'cluster.network.latency' = ['0 us', '1 ms']\n");
    for (name, placement) in NAMES.iter().zip(["gres", "rgpu-exclusive"].iter().cycle()) {
        project.append(&format!("[[variants]]\nname = '{name}'\n'policy.placement' = '{placement}'\n"));
    }
    project.command(0, &RUN);
    project
}

#[test]
fn links_carry_the_copies_of_the_remote_job() {
    // `c` has 10,000 cycles of 100 MB each way, which take it 1200 s on ports of 5 GB/s: a sixth of what they carry.
    let project = Project::new();
    project.edit("jobs.csv", "c,12.5,500.25,1,1.5", "c,0,1000,1,2");
    for fidelity in ["job", "kernel"] {
        project.run(&["policy.placement=rgpu-exclusive", &format!("model.fidelity={fidelity}")]);
        let links = rows(&project.path("out/runs/run-0/links.csv"));
        assert_eq!(
            [column(&links, "name"), column(&links, "direction")],
            [["n0", "n0", "n1", "n1"], ["out", "in", "out", "in"]]
        );
        links.iter().for_each(|link| assert_numbers(link, &[("bytes", 1e12), ("use", 1.0 / 6.0)]));
        assert_numbers(&project.summary()[0], &[("mean_port_use", 1.0 / 6.0), ("max_port_use", 1.0 / 6.0)]);
        assert_eq!(project.summary()[0]["max_uplink_use"], "");
    }
}

#[test]
fn plot_writes_the_page_of_the_run_and_a_run_without_a_report_removes_it() {
    let project = Project::new();
    // With a horizon, the window holds the remote job's traffic.
    project.append("placement = 'rgpu-exclusive'\n[model]\nhorizon = '2000 s'\n");
    assert_says(&project.command(0, &RUN), &["report.html"]);
    let page = project.read("out/report.html");
    assert_says(
        &page,
        &["<h1>rgpu-exclusive", "id=\"figure-gpu-gantt\"", "id=\"figure-link-use\"", "only bandwidth costs"],
    );
    std::fs::remove_file(project.path("out/report.html")).unwrap();
    project.command(0, &["plot", "out"]);
    assert!(project.read("out/report.html") == page);
    project.run(&[]);
    assert!(!project.path("out/report.html").exists());
}

#[test]
#[ignore = "needs chromium"]
fn in_a_browser_the_page_sorts_asks_for_nothing_and_keeps_names_as_text() {
    let (project, all) = (hostile(), NAMES.concat());
    let mut browser = Browser::open(&project.path("out/report.html"));
    let mut texts = |selector: &str| -> Vec<String> {
        let script = format!("[...document.querySelectorAll('{selector}')].map(one => one.textContent.trim())");
        serde_json::from_value(browser.evaluate(&script)).unwrap()
    };
    assert_eq!((texts("script").len(), texts("b").len()), (1, 0));
    for place in ["td", "#figure-throughput text", "#figure-gpu-gantt text", "#figure-link-use text"] {
        let found = texts(place);
        assert!(NAMES.iter().all(|name| found.contains(&name.to_string())), "{place}: {found:?}");
    }
    assert_says(&texts("#figure-break-even text").concat(), &NAMES);
    let gantt = texts("#figure-gpu-gantt text");
    assert!(gantt.contains(&"</svg><script>1:0".to_owned()), "{gantt:?}");
    assert!(gantt.iter().filter(|text| *text == "$(x)").count() > 1, "a panel and its jobs have this name");
    for (place, kind) in
        [("#sources", "calibration"), ("#figure-waits", "calibration"), ("#setup", "app"), ("#warnings", "column")]
    {
        assert_says(&texts(place)[0], &[&format!("{kind}{all}")]);
    }

    // From the table's frame, Tab reaches the first heading. As text, 900 MB/s would come last.
    let bandwidths = "[...new Set([...document.querySelectorAll('td:first-child')].map(one => one.textContent))]";
    browser.evaluate("document.querySelector('#table .scrolls').focus()");
    browser.press("Tab", 9, "");
    browser.press("Enter", 13, "\r");
    assert_eq!(browser.evaluate(bandwidths), json!(["900 MB/s", "2 GB/s", "10 GB/s"]));
    browser.press(" ", 32, " ");
    assert_eq!(browser.evaluate(bandwidths), json!(["10 GB/s", "2 GB/s", "900 MB/s"]));
    let changes = browser.evaluate(
        "const heading = [...document.querySelectorAll('th')].find(one => one.textContent == 'change');
         heading.firstChild.click();
         [...document.querySelector('tbody').rows].map(row => parseFloat(row.cells[heading.cellIndex].textContent))",
    );
    // The six baselines have no change, and go last.
    let changes: Vec<Option<f64>> = serde_json::from_value(changes).unwrap();
    assert!(changes[..24].is_sorted() && changes[0] < changes[23] && changes[0].is_some(), "{changes:?}");
    assert_eq!(changes[24..], [None; 6]);

    let phone = json!({"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true});
    browser.call("Emulation.setDeviceMetricsOverride", phone);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), 360);

    let requests = browser.heard("Network.requestWillBeSent");
    assert!(matches!(requests[..], [page] if page["request"]["url"].as_str().unwrap().ends_with("report.html")));
    // What the page's policy blocks is logged.
    for fault in ["Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"] {
        assert!(browser.heard(fault).is_empty(), "{:?}", browser.heard(fault));
    }
}
