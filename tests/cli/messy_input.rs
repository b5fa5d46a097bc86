//! Files as users really save them give the clean result.

use std::io::Write;

use crate::project::{JOBS, Project, assert_says};

const NODES: &str = "name,cpus,memory_gib,gpus,gpu_memory_gib\nn0,4,31.5,1,16\nn1,4,31.5,1,16\n";

fn variants(clean: &str) -> Vec<Vec<u8>> {
    let (header, body) = clean.split_once('\n').unwrap();
    let european = clean.replace(',', ";").replace('.', ",");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(clean.as_bytes()).unwrap();
    let texts = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(',', "\t"),
        clean.replace(',', "|"),
        clean.replace(',', " , "),
        format!("{}\n{}", header.to_uppercase().replace('_', " "), body.replace("solver", "Solver")),
        clean.replace(",1,", ",1.0,"),
        format!("\n{header}\n\n,,,\n{body}\n  \n# the end\n"),
        format!("Jobs and nodes, \"March\n\n{clean}"),
        clean.trim_end().to_owned(),
        format!("\u{feff}sep=;\r\nExport;;\r\n{}", european.replace('\n', ";\r\n")),
        european,
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    texts.into_iter().map(String::into_bytes).chain([utf16, gzip.finish().unwrap()]).collect()
}

#[test]
fn every_way_to_save_a_table_gives_the_clean_result() {
    let project = Project::new();
    let result = || {
        project.run(&["cluster.nodes_file=nodes.csv", "policy.placement=rgpu-exclusive"]);
        (project.summary(), project.jobs(0))
    };
    project.write("nodes.csv", NODES);
    let clean = result();
    // Job c runs remotely, for 1.2 times its 500.25 s.
    assert_eq!(clean.1[2]["finish_time"], "612.8");
    for (name, text) in [("jobs.csv", JOBS), ("nodes.csv", NODES)] {
        for variant in variants(text) {
            project.write(name, &variant);
            assert_eq!(result(), clean, "{}", String::from_utf8_lossy(&variant));
        }
    }
}

#[test]
fn a_mark_that_may_group_thousands_needs_evidence() {
    let project = Project::new();
    project
        .write("jobs.csv", "id;submit;runtime;nodes;cpus;gpus\na;0;1.500;1;1;0\n")
        .refuses(&[], &["jobs.csv:2", "ambiguous"]);
    project
        .write("jobs.csv", "id;submit;runtime;nodes;cpus;gpus\na;0,5;1.500;1;1;0\n")
        .refuses(&[], &["jobs.csv:2", "ambiguous"]);
    project.write("jobs.csv", "id;submit;runtime;nodes;cpus;gpus\na;0,5;1,500;1;1;0\n").run(&[]);
    assert_eq!(project.jobs(0)[0]["finish_time"], "2");
}

#[test]
fn a_column_that_is_not_used_is_named() {
    let output =
        Project::new().write("jobs.csv", "id,owner,submit,runtime,nodes,cpus,gpus\na,kim,0,1,1,1,0\n").run(&[]);
    assert_says(&output, &["jobs.csv: these columns are not used: owner"]);
}

#[test]
fn a_quoted_cell_may_hold_a_line_break_and_may_not_swallow_rows() {
    let (project, head) = (Project::new(), "id,submit,runtime,nodes,cpus,gpus,note\n");
    project.write("jobs.csv", format!("{head}a,0,5,1,1,0,\"two\nlines\"\nb,0,x,1,1,0,\n"));
    project.refuses(&[], &["jobs.csv:4", "`runtime`"]);
    for rows in ["a,0,5,1,1,0,\"open\nb,0,5,1,1,0,shut\"\n", "a,0,5,1,1,0,\"open\nb\n"] {
        project.write("jobs.csv", format!("{head}{rows}")).refuses(&[], &["jobs.csv:2", "closing quote"]);
    }
    project.write("jobs.csv", format!("{head}\"a\n1\",0,5,1,1,0,\nb,0,7,1,1,0,\"x, y\n\nz\"\n")).run(&[]);
    assert_eq!(crate::project::column(&project.jobs(0), "runtime"), ["5", "7"]);
    project.command(0, &["plot", "out"]);
}
