//! Shell completions, and the schema of the experiment file.

use std::process::Command;

use serde_json::Value;

use crate::project::Project;

#[test]
fn bash_completes_commands_and_their_flags() {
    let project = Project::new();
    project.write("completions", project.command(0, &["completions", "bash"]));
    let complete = |words: &str, previous: &str, typed: &str| {
        let script = format!(
            "source completions; COMP_WORDS=({words} {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _rgpusim rgpusim {typed} {previous}; echo ${{COMPREPLY[*]}}"
        );
        let done = Command::new("bash").current_dir(project.path("")).args(["-c", &script]).output().unwrap();
        String::from_utf8(done.stdout).unwrap()
    };
    assert_eq!(complete("rgpusim", "rgpusim", "cal"), "calibrate\n");
    assert_eq!(complete("rgpusim run", "run", "--thr"), "--threads\n");
}

/// `.ci/run` holds the schema against every study with a real validator.
#[test]
fn the_schema_has_the_keys_with_their_defaults_and_choices() {
    let schema: Value = serde_json::from_str(&Project::new().command(0, &["schema"])).unwrap();
    let key = |path: &str| path.split('.').fold(&schema, |table, name| &table["properties"][name]).clone();
    assert_eq!(key("policy.queue")["default"], "easy");
    assert!(key("policy.queue")["enum"].as_array().unwrap().contains(&"slurm-backfill".into()));
    assert_eq!(key("workload.generate.jobs")["minimum"], 1);
    assert_eq!(key("policy.backfill")["additionalProperties"], false);
}
