use rgpusim_report::{ReportError, Results};

use crate::folder::{Folder, assert_says};

fn damaged(file: &str, from: &str, to: &str) -> Folder {
    let folder = Folder::pair("", "");
    folder.write(file, &folder.read(file).replacen(from, to, 1));
    folder
}

#[test]
fn a_damaged_summary_names_the_line_and_the_cause() {
    for (from, to, line, cause) in [
        ("window_s", "window", 1, "lacks `window_s`"),
        ("link", "placement", 1, "`placement` heads two columns"),
        ("7200", "NaN", 2, "`makespan_s` must be a number"),
        ("7200", "-1", 2, "`makespan_s` cannot be negative"),
        (",6000,6000,", ",,6000,", 2, "`window_s` must be a number"),
        (",0\n", "\n", 2, "26 cells, and the header has 27"),
        (",8,", ",8.5,", 2, "`gpus` must be a whole number"),
        ("false", "maybe", 2, "true, false or empty"),
        ("r1,", "../r1,", 3, "the name of a folder"),
        ("r1,pool", "r1,gres", 3, "an earlier row"),
    ] {
        let error = Results::read(damaged("summary.csv", from, to).0.path()).unwrap_err();
        assert_says(&error.to_string(), &[&format!("summary.csv:{line}:"), cause]);
    }
}

#[test]
fn a_summary_must_exist_and_have_runs() {
    let folder = Folder::new("", &[("", ""); 0]);
    assert_says(&Results::read(folder.0.path()).unwrap_err().to_string(), &["summary.csv", "no runs"]);
    assert_says(
        &Results::read(&folder.0.path().join("none")).unwrap_err().to_string(),
        &["summary.csv", "cannot read"],
    );
}

#[test]
fn a_damaged_table_of_a_run_stops_the_drawing_before_it_writes() {
    for (file, from, to, line, cause) in [
        ("runs/r1/jobs.csv", ",90", ",soon", 3, "`waiting_time` must be a number"),
        ("runs/r1/jobs.csv", "COMPLETED_SUCCESSFULLY,90\n", "", 101, "99 jobs completed here, but 100"),
        ("runs/r0/timeline.csv", "1700014400", "5", 3, "time runs backwards"),
        ("runs/r0/timeline.csv", ",100,", ",60,", 3, "60 jobs completed here, but 100"),
    ] {
        let folder = damaged(file, from, to);
        let plots = folder.0.path().join("plots");
        let Err(ReportError::Input(error)) = folder.results().draw(&plots) else { panic!("{cause} went unnoticed") };
        assert_says(&error.to_string(), &[&format!(".csv:{line}:"), cause]);
        assert!(!plots.exists());
    }
}

#[test]
fn a_folder_that_cannot_be_made_is_not_bad_input() {
    let folder = Folder::pair("", "");
    assert!(matches!(folder.results().draw(&folder.0.path().join("summary.csv")), Err(ReportError::Write { .. })));
}
