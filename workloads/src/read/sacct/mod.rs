//! Slurm's accounting log, as `sacct --parsable2` or `--json` prints it.

mod cautions;
mod constraint;
mod fields;
mod gres;
mod header;
mod json;
mod repeats;
mod resources;
mod rows;
mod run;
#[cfg(test)]
mod tests;
mod values;

use std::sync::Arc;

use rgpusim_files::Result;
use rgpusim_sim::{Constraint, JobSpec, Time};
use rustc_hash::FxHashMap;

use self::cautions::Cautions;
use self::fields::{Field, Kind, UNMODELLED};
use self::header::Header;
use self::resources::Resources;
use self::rows::Row;
use self::run::Run;
use super::TraceFile;
use super::json::is_json;

use super::trace::{Builder, Record};
use crate::MAX_JOBS;

/// A row that is no step.
struct Entry<'a> {
    line: usize,
    id: &'a str,
    submit: Time,
    /// Or why it is none.
    job: std::result::Result<Job<'a>, &'static str>,
}

struct Job<'a> {
    /// Tells it from later runs with its id.
    number: Option<usize>,
    state: String,
    run: Run,
    resources: Resources<'a>,
    /// Its partition, user and account.
    names: [Option<&'a str>; 3],
    nodes: Option<&'a str>,
    constraint: Option<&'a str>,
    changes: Vec<&'static str>,
}

/// One copy of what many jobs ask for.
#[derive(Default)]
struct Shared<'a> {
    model_lists: FxHashMap<Vec<&'a str>, Arc<[String]>>,
    constraints: FxHashMap<&'a str, Arc<Constraint>>,
}

/// Also for the exports that cannot be read, so that they are refused with their real cause.
pub(super) fn recognises(source: &TraceFile<'_>) -> bool {
    let content = source.text.content();
    match &source.names {
        _ if is_json(source.text) => json::recognises(source.text),

        _ if Header::find(content).is_some() || header::fixed_width(content).is_some() => true,
        Some(names) => header::is_sacct(&names.iter().map(|name| Kind::of(name)).collect::<Vec<_>>()),
        None => header::lacks_header(content),
    }
}

pub(super) fn read(source: &TraceFile<'_>, trace: &mut Builder<'_>) -> Result<()> {
    let table = is_json(source.text).then(|| json::read(source.text)).transpose()?;
    let (mut entries, mut cautions, mut cluster) = (Vec::new(), Cautions::default(), None);
    let unused = for_each_row(source, table.as_ref(), |row| {
        let id = row.text(Field::JobId).or(row.text(Field::JobIdRaw)).ok_or_else(|| row.error("`JobID` is empty"))?;
        if id.contains('.') {
            return trace.skip(row.line, id, "a step, which runs inside its job");
        }
        if let Some(own) = row.text(Field::Cluster)
            && let first = *cluster.get_or_insert(own)
            && !own.eq_ignore_ascii_case(first)
        {
            return Err(row.error(format!("jobs of the clusters `{first}` and `{own}`; export one, with --clusters")));
        }
        if entries.len() == MAX_JOBS as usize {
            return Err(row.error(format!("more jobs than the limit of {MAX_JOBS}")));
        }
        cautions.see(row);
        entries.push(entry(row, id)?);
        Ok(())
    })?;
    let (unmodelled, unused): (Vec<_>, _) =
        unused.into_iter().partition(|name| UNMODELLED.iter().any(|known| known.eq_ignore_ascii_case(name)));
    if !unmodelled.is_empty() {
        trace
            .warn(format!("these fields can change Slurm's schedule, and are not modelled: {}", unmodelled.join(", ")));
    }
    trace.ignore_columns(unused);
    trace.use_wall_clock();
    repeats::resolve(&mut entries);
    cautions.tell(&entries, trace);
    if table.is_none() && !source.text.content().ends_with('\n') {
        trace.warn("the last line has no end, so the export may be cut short");
    }
    let mut shared = Shared::default();
    entries.into_iter().try_for_each(|Entry { line, id, job, .. }| match job {
        Ok(job) => add(job, line, id, &mut shared, trace),
        Err(reason) => trace.skip(line, id, reason),
    })
}

fn for_each_row<'a>(
    source: &'a TraceFile<'_>,
    json: Option<&'a json::Table>,
    mut visit: impl FnMut(&Row<'a>) -> Result<()>,
) -> Result<Vec<&'a str>> {
    let Some(table) = json else { return rows::for_each_row(source, visit) };
    for (line, cells) in &table.rows {
        visit(&Row { text: source.text, line: *line, cells: cells.each_ref().map(Option::as_deref) })?;
    }
    Ok(table.unused.iter().copied().collect())
}

fn entry<'a>(row: &Row<'a>, id: &'a str) -> Result<Entry<'a>> {
    let submit = row.value(&[Field::Submit], values::moment)?.flatten();
    let submit = submit.ok_or_else(|| row.error("`Submit` has no time"))?;
    // Without the user in `CANCELLED by 123`.
    let state = row.text(Field::State).and_then(|state| state.split([' ', '+']).next()).unwrap_or_default();
    let (state, mut changes) = (state.to_ascii_uppercase(), Vec::new());
    let run = match Run::read(row, submit, &state, &mut changes)? {
        _ if id.contains('[') => Err("a range of array tasks that never started"),
        run => run,
    };
    let job = match run {
        Ok(run) => {
            let resources = Resources::read(row, &mut changes)?;
            changes.extend(id.contains('+').then_some("it is a part of a heterogeneous job, and is scheduled alone"));
            let mut partitions = row.text(Field::Partition).into_iter().flat_map(|list| list.split(','));
            let names = [partitions.next(), row.text(Field::User).or(row.text(Field::Uid)), row.text(Field::Account)];
            changes.extend(partitions.next().map(|_| "it names several partitions, and takes the first"));
            let (nodes, constraint) =
                (row.text(Field::NodeList), row.text(Field::Constraints).filter(|&cell| cell != "(null)"));
            Ok(Job { number: None, state, run, resources, names, nodes, constraint, changes })
        }
        Err(reason) => Err(reason),
    };
    Ok(Entry { line: row.line, id, submit, job })
}

fn add<'a>(
    Job { number, state, run, resources, names, nodes, constraint, mut changes }: Job<'a>,
    line: usize,
    id: &str,
    Shared { model_lists, constraints }: &mut Shared<'a>,
    trace: &mut Builder<'_>,
) -> Result<()> {
    let id = &number.map_or_else(|| id.to_owned(), |number| format!("{id}#{number}"));
    let constraint = constraint.and_then(|cell| Some((cell, constraint::read(cell, resources.nodes, &mut changes)?)));
    changes.into_iter().for_each(|change| trace.alter(line, id, change));
    let mut job = JobSpec::new(id, run.arrival, run.runtime, trace.spread(resources.totals, resources.nodes, line, id));
    job.walltime = run.walltime.unwrap_or(run.runtime);
    [job.partition, job.user, job.account] = names.map(|name| trace.name(name));
    job.gpu_models = Some(resources.gpu_types).filter(|types| !types.is_empty()).map(|types| {
        model_lists.entry(types).or_insert_with_key(|types| types.iter().map(|&it| it.to_owned()).collect()).clone()
    });
    job.constraint = constraint.map(|(cell, read)| constraints.entry(cell).or_insert_with(|| read.into()).clone());
    let state = trace.name(Some(state.as_str()).filter(|state| !state.is_empty()));
    let node = trace.name(nodes.filter(|_| job.shape.gpus > 0).map(crate::slurm::first_host).as_deref());
    let gpu_model = trace.name(resources.held_type);
    trace.add(
        job,
        Record {
            state,
            start: run.start,
            limit: run.limit,
            node,
            gpu_model,
            shares: resources.shares,
            ..Record::on_line(line)
        },
    )
}
