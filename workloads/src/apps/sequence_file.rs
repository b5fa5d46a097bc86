//! A program as a table: a row for each call, followed by a row for each piece of work that it issues.

use std::io::{self, Write};
use std::path::Path;

use rgpusim_files::{Count, InputError, Layout, Result, Table, Text, guard_text, unknown};
use rgpusim_sim::{Bytes, CallKind, Program, Time, WorkKind};

const LIMIT_MIB: u64 = 2048;
const LAST_STREAM: u32 = u16::MAX as u32 - 1;
const COLUMNS: Layout = Layout { required: &["step", "ns"], optional: &["work", "stream", "bytes", "after", "name"] };

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Dispatch,
    Call(CallKind),
    Work(WorkKind),
}

const STEPS: [(&str, Step); 11] = [
    ("dispatch", Step::Dispatch),
    ("host", Step::Call(CallKind::Host)),
    ("local", Step::Call(CallKind::Local)),
    ("query", Step::Call(CallKind::Query)),
    ("async", Step::Call(CallKind::Async)),
    ("blocking", Step::Call(CallKind::Blocking)),
    ("upload", Step::Work(WorkKind::Upload)),
    ("download", Step::Work(WorkKind::Download)),
    ("exchange", Step::Work(WorkKind::Exchange)),
    ("kernel", Step::Work(WorkKind::Kernel)),
    ("stall", Step::Work(WorkKind::Stall)),
];

impl Step {
    fn parse(text: &str) -> std::result::Result<Self, String> {
        let known = STEPS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        known.map(|&(_, step)| step).ok_or_else(|| unknown("step", text, STEPS.map(|(name, _)| name)))
    }

    fn name(self) -> &'static str {
        STEPS.iter().find(|&&(_, step)| step == self).map_or("", |(name, _)| name)
    }
}

/// Writes a program, with the name of each call's function.
pub fn write_sequence<'a>(file: &mut dyn Write, program: &Program, name: impl Fn(usize) -> &'a str) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(file);
    let list = |numbers: &[u32]| numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(" ");
    let nanos = |time: Time| time.nanos().to_string();
    table.write_record(COLUMNS.required.iter().chain(COLUMNS.optional))?;
    table.write_record([Step::Dispatch.name(), &nanos(program.dispatch()), "", "", "", "", ""])?;
    for (index, call) in program.calls().iter().enumerate() {
        let (step, awaited) = (Step::Call(call.kind).name(), list(program.awaited_by(index)));
        table.write_record([step, &nanos(call.host), "", "", "", &awaited, &guard_text(name(index))])?;
        for number in program.issued_by(index) {
            let (work, after) = (program.work()[number], list(program.dependencies_of(number)));
            let (step, stream) = (Step::Work(work.kind).name(), work.stream.to_string());
            let bytes = if work.bytes.get() > 0 { work.bytes.get().to_string() } else { String::new() };
            table.write_record([step, &nanos(work.time), &number.to_string(), &stream, &bytes, &after, ""])?;
        }
    }
    table.flush()
}

/// Reads what [`write_sequence`] wrote, or a user did.
pub fn read_sequence(path: &Path) -> Result<Program> {
    let text = Text::read(path, LIMIT_MIB)?;
    let table = Table::open(&text, &[&COLUMNS])?;
    let [step, ns, work, stream, bytes, after] =
        ["step", "ns", "work", "stream", "bytes", "after"].map(|name| table.column(name));
    // A call may wait for its own work, which comes after it.
    let (mut program, mut awaited) = (Program::default(), (0, Vec::new()));
    let close_call = |program: &mut Program, (line, awaited): &(usize, Vec<u32>)| {
        check_issued(program, awaited).map_err(|cause| text.error_on_line(*line, cause))?;
        awaited.iter().for_each(|&number| program.wait(number));
        Ok(())
    };
    table.for_each_row(|row| {
        let (step, time) = (row.parsed(step, Step::parse)?, row.number(ns, parse_nanos)?);
        let number =
            |word| Count::<0, { u32::MAX }>::parse(word).map_err(|cause| row.error(format!("`after`: {cause}")));
        let after: Vec<u32> =
            row.optional_text(after).unwrap_or("").split_whitespace().map(number).collect::<Result<_>>()?;
        match step {
            Step::Dispatch => program.set_dispatch(time),
            Step::Call(kind) => {
                close_call(&mut program, &std::mem::replace(&mut awaited, (row.line(), after)))?;
                program.call(time, kind);
            }
            Step::Work(_) if program.calls().is_empty() => return Err(row.error("work needs a call before it")),
            Step::Work(kind) => {
                let next = program.work().len() as u32;
                if row.optional_number(work, Count::<0, { u32::MAX }>::parse)?.is_some_and(|stated| stated != next) {
                    return Err(
                        row.error(format!("`work` must be {next}, as work is numbered from 0; is a row missing?"))
                    );
                }
                check_issued(&program, &after).map_err(|cause| row.error(cause))?;
                let stream = row.optional_number(stream, Count::<0, LAST_STREAM>::parse)?.unwrap_or(0) as u16;
                let bytes = row.optional_number(bytes, |text| Bytes::parse_in(text, Bytes::new(1)))?;
                program.issue(kind, stream, time, bytes.unwrap_or_default(), &after);
            }
        }
        Ok(())
    })?;
    close_call(&mut program, &awaited)?;
    if program.calls().is_empty() { Err(InputError::new(text.name(), "the sequence has no call")) } else { Ok(program) }
}

fn parse_nanos(text: &str) -> std::result::Result<Time, String> {
    let time = Time::from_nanos(rgpusim_sim::parse_amount(text).map_err(|cause| cause.to_string())?.round() as u64);
    if time <= Time::INPUT_LIMIT { Ok(time) } else { Err(format!("`{text}` is over the limit of 100 years")) }
}

fn check_issued(program: &Program, numbers: &[u32]) -> std::result::Result<(), String> {
    let late = numbers.iter().find(|&&number| number as usize >= program.work().len());
    late.map_or(Ok(()), |number| Err(format!("`after`: work {number} has not been issued by then")))
}
