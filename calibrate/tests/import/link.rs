//! perftest and OSU.

use rgpusim_calibrate::import::{self, Imported};
use rgpusim_calibrate::{LINKS, LinkFile};
use rgpusim_files::{Node, Result};
use rgpusim_sim::SourceKind;

use crate::{assert_near, assert_refused, assert_says, cut, edited, logs};

const WRITE_BW: &str = include_str!("logs/ib_write_bw.txt");
const SEND_LAT: &str = include_str!("logs/ib_send_lat.txt");
const OSU_BW: &str = include_str!("logs/osu_bw.txt");
const OSU_LATENCY: &str = include_str!("logs/osu_latency.txt");

fn link(texts: &[&str]) -> Result<Imported<LinkFile>> {
    import::link("lab", &logs(texts), None)
}

fn rate(texts: &[&str]) -> f64 {
    link(texts).unwrap().file.bandwidth.bytes_per_second()
}

fn nanos(texts: &[&str]) -> u64 {
    link(texts).unwrap().file.latency.nanos()
}

fn warnings(texts: &[&str]) -> String {
    link(texts).unwrap().warnings.join("\n")
}

#[test]
fn each_tool_has_its_own_megabyte() {
    assert_near(rate(&[WRITE_BW]), 10_485_760_000.0);
    assert_near(rate(&[&edited(WRITE_BW, "MB/sec", "MiB/sec")]), 10_485_760_000.0);
    assert_near(rate(&[&edited(&edited(WRITE_BW, "MB/sec", "Gb/sec"), "10000", "100")]), 100e9 / 8.0);
    assert_near(rate(&[OSU_BW]), 3e9);
    assert_refused(link(&[&edited(WRITE_BW, "MB/sec", "GB/sec")]), &["0.txt:10", "average[Gb/sec]"]);
    assert_refused(link(&[&edited(OSU_BW, "MB/s", "Mb/s")]), &["0.txt:2", "(MB/s)"]);
}

#[test]
fn the_latency_is_the_typical_one_of_the_smallest_message_in_every_set_of_columns() {
    let table = |header: &str, row: &str| format!("Send Latency Test\n#bytes #iterations {header}\n2 1000 {row}\n");
    assert_eq!(nanos(&[SEND_LAT]), 1500);
    assert_eq!(nanos(&[&table("t_min[usec] t_max[usec] t_typical[usec]", "1.10 7.00 1.20")]), 1200);
    assert_eq!(nanos(&[&table("t_avg[usec] tps average", "1.30 384615.38")]), 1300);
    assert_eq!(nanos(&[OSU_LATENCY]), 2250);
}

#[test]
fn a_read_is_a_whole_round_trip_in_which_the_data_crosses_once() {
    // 8 MiB in 801.5 − 1.5 us.
    let read = edited(SEND_LAT, "Send", "RDMA_Read");
    assert_eq!(nanos(&[&read]), 750);
    assert_near(rate(&[&read]), 8_388_608.0 / 800e-6);
    assert_near(rate(&[SEND_LAT]), 8_388_608.0 / 800e-6);
}

#[test]
fn what_the_logs_lack_is_assumed_from_the_base() {
    let kinds = |file: &LinkFile| ["bandwidth", "latency"].map(|key| file.provenance.source_of(key).kind);
    // 3 GB/s is nearest to roce-25, and with no rate at all the base is fdr.
    let (only_rate, only_time) = (link(&[OSU_BW]).unwrap().file, link(&[OSU_LATENCY]).unwrap().file);
    assert_eq!((only_rate.latency.nanos(), kinds(&only_rate)), (1380, [SourceKind::Imported, SourceKind::Assumed]));
    assert_eq!(kinds(&only_time), [SourceKind::Assumed, SourceKind::Imported]);
    assert_near(only_time.bandwidth.bytes_per_second(), 6e9);
    assert_eq!(link(&[OSU_BW, OSU_LATENCY]).unwrap().file.provenance.label(), "lab (imported)");

    let ethernet = LinkFile::decode(Node::parse(LINKS.text("ethernet").unwrap()).unwrap()).unwrap();
    assert_eq!(import::link("lab", &logs(&[OSU_BW]), Some(ethernet)).unwrap().file.latency.nanos(), 30_000);
}

#[test]
fn both_ends_may_print_into_one_log() {
    let twice: String = WRITE_BW.lines().flat_map(|line| [line, "\n", line, "\n"]).collect();
    assert_near(rate(&[&twice]), 10_485_760_000.0);
    assert_eq!(warnings(&[&twice]), "");
}

#[test]
fn a_test_of_both_directions_is_never_taken_for_one() {
    let bibw = edited(&edited(OSU_BW, "MPI Bandwidth", "MPI Bi-Directional Bandwidth"), "3000", "5900");
    assert_refused(link(&[&bibw]), &["0.txt:1", "both directions"]);
    assert_refused(link(&[&edited(WRITE_BW, "BW Test", "Bidirectional BW Test")]), &["0.txt:3", "both directions"]);
    assert_refused(link(&[&edited(WRITE_BW, "RDMA_Write BW Test", "")]), &["0.txt:10", "no title"]);
    let both = format!("{OSU_BW}{bibw}");
    assert_near(rate(&[&both]), 3e9);
    assert_says(&warnings(&[&both]), &["left out", "Bi-Directional"]);
}

#[test]
fn other_tests_with_the_same_columns_are_refused() {
    for title in ["MPI Allreduce Latency", "MPI_Get Latency", "MPI Multi Latency"] {
        assert_refused(link(&[&edited(OSU_LATENCY, "MPI Latency", title)]), &["0.txt:1", "only osu_bw"]);
    }
    assert_refused(link(&[include_str!("logs/bandwidth_table.txt")]), &["0.txt", "import gpu"]);
}

#[test]
fn a_path_that_is_not_the_bare_network_is_named() {
    assert_eq!(warnings(&[WRITE_BW, SEND_LAT]), "");
    assert_says(&warnings(&[&edited(WRITE_BW, "LID 0x02", "LID 0x01")]), &["one adapter"]);
    let roce = edited(&edited(WRITE_BW, "LID 0x01", "LID 0000\n GID: 00:01\n"), "LID 0x02", "LID 0000\n GID: 00:02\n");
    assert_eq!(warnings(&[&roce]), "");
    assert_says(&warnings(&[&edited(&roce, "00:02", "00:01")]), &["one adapter"]);
    assert_says(&warnings(&[&edited(WRITE_BW, ": OFF", ": ON")]), &["two ports"]);
    assert_says(&warnings(&[&format!("allocated GPU buffer address at 0\n{WRITE_BW}")]), &["GPU memory"]);
    assert_says(&warnings(&[&edited(OSU_LATENCY, "2.25", "0.25")]), &["one node"]);
}

#[test]
fn runs_that_agree_give_the_best_and_others_conflict() {
    assert_near(rate(&[OSU_BW, &edited(OSU_BW, "3000", "3300")]), 3.3e9);
    assert_eq!(nanos(&[&edited(SEND_LAT, " 1.50", " 1.70"), SEND_LAT]), 1500);
    assert_refused(link(&[WRITE_BW, OSU_BW]), &["1.txt:5", "3 GB/s", "10.49 GB/s", "0.txt:15"]);
    assert_refused(link(&[SEND_LAT, OSU_LATENCY]), &["1.txt:4", "2.25 us", "1.5 us", "0.txt:6"]);
    // The latency test moved 8 MiB at 10.49 GB/s, so it was not on this link of 3 GB/s.
    assert_refused(link(&[OSU_BW, SEND_LAT]), &["1.txt:7", "conflicts"]);
    assert_says(&warnings(&[&edited(OSU_BW, "3000", "7000"), SEND_LAT]), &["same link?"]);
}

#[test]
fn sizes_must_show_what_is_asked_of_them() {
    assert_refused(link(&[cut(OSU_BW, "65536")]), &["0.txt:3", "too small"]);
    assert_says(&warnings(&[cut(OSU_BW, "4194304")]), &["64 KiB", "may go faster"]);
    assert_says(&warnings(&[&edited(OSU_BW, "3000", "1000")]), &["well below the 2.9 GB/s"]);
    assert_refused(link(&[&edited(OSU_LATENCY, "1        ", "512      ")]), &["0.txt:4", "too large"]);
}

#[test]
fn a_cut_or_damaged_log_is_refused_at_its_line() {
    assert_refused(link(&[cut(WRITE_BW, "Conflicting")]), &["0.txt:12", "cut short"]);
    assert_refused(link(&[cut(WRITE_BW, "0.001250")]), &["0.txt:15", "5 columns"]);
    assert_refused(link(&[cut(WRITE_BW, " 2          5000")]), &["0.txt:3", "no results"]);
    assert_refused(link(&[cut(OSU_BW, "0.00\n4194304")]), &["0.txt:4", "inside the number `290`"]);
    for (damage, cause) in [("3000,00", "comma"), ("3 000.00", "columns"), ("nan", "not a number"), ("0.00", "no rate")]
    {
        assert_refused(link(&[&edited(OSU_BW, "3000.00", damage)]), &["0.txt:5", cause]);
    }
    assert_refused(link(&[&edited(OSU_LATENCY, "2.25", "0.00")]), &["0.txt:4", "zero"]);
}

#[test]
fn a_send_with_immediate_data_is_a_send() {
    assert_near(rate(&[&edited(WRITE_BW, "RDMA_Write", "Send_imm")]), 10_485_760_000.0);
}

#[test]
fn gpu_buffers_are_known_by_the_title_and_nvlink_is_no_network() {
    let cuda = edited(OSU_BW, "OSU MPI", "OSU MPI-CUDA");
    assert_says(&warnings(&[&cuda]), &["GPU memory"]);
    assert_refused(link(&[&edited(&cuda, "3000", "175000")]), &["800 Gb/s", "one node"]);
}
