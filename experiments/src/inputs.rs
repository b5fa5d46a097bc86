//! The files that an experiment names. Each large one is parsed once, however many runs use it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rgpusim_files::{Builtins, InputError, Node, Result, Text};
use rgpusim_sim::Program;
use rgpusim_workloads::{
    NodeFormat, NodeList, SlurmConf, Trace, TraceFormat, TraceOptions, read_nodes, read_sequence, read_trace,
};

use crate::digest::sha256;

const TABLE_LIMIT_MIB: u64 = 2048;

/// A file, its format, and its `cluster.nodes_columns` as TOML.
type ListKey = (PathBuf, Option<NodeFormat>, Option<String>);

/// A file, its format, and its `workload.columns` as TOML.
type TraceKey = (PathBuf, Option<TraceFormat>, Option<String>);

#[derive(Default)]
pub(crate) struct Inputs {
    traces: Mutex<HashMap<TraceKey, Arc<Trace>>>,
    node_lists: Mutex<HashMap<ListKey, Arc<NodeList>>>,
    slurm_confs: Mutex<HashMap<PathBuf, Arc<SlurmConf>>>,
    documents: Mutex<HashMap<PathBuf, Node>>,
    sequences: Mutex<HashMap<PathBuf, Arc<Program>>>,
    paths: Mutex<BTreeSet<PathBuf>>,
}

impl Inputs {
    pub(crate) fn trace(&self, path: &Path, options: TraceOptions<'_>) -> Result<Arc<Trace>> {
        let key = (path.to_owned(), options.format, options.columns.map(|columns| columns.to_value().to_string()));
        let mut traces = lock(&self.traces);
        if let Some(trace) = traces.get(&key) {
            return Ok(Arc::clone(trace));
        }
        let trace = Arc::new(read_trace(&Text::read(path, TABLE_LIMIT_MIB)?, options)?);
        traces.insert(key, Arc::clone(&trace));
        Ok(trace)
    }

    pub(crate) fn node_list(
        &self,
        path: &Path,
        format: Option<NodeFormat>,
        columns: Option<&Node>,
    ) -> Result<Arc<NodeList>> {
        let key = (path.to_owned(), format, columns.map(|columns| columns.to_value().to_string()));
        let mut lists = lock(&self.node_lists);
        if let Some(list) = lists.get(&key) {
            return Ok(Arc::clone(list));
        }
        let list = Arc::new(read_nodes(&Text::read(path, TABLE_LIMIT_MIB)?, format, columns)?);
        lists.insert(key, Arc::clone(&list));
        Ok(list)
    }

    /// The configuration that an experiment's `cluster.slurm_conf` names, if it has that key.
    pub(crate) fn slurm_conf(&self, document: &Node) -> Result<Option<Arc<SlurmConf>>> {
        let Some(reference) = document.get("cluster.slurm_conf") else { return Ok(None) };
        let (path, mut confs) = (self.file(reference)?, lock(&self.slurm_confs));
        if !confs.contains_key(&path) {
            let conf = SlurmConf::read(&path)?;
            conf.files.iter().for_each(|file| self.record(file));
            confs.insert(path.clone(), Arc::new(conf));
        }
        Ok(confs.get(&path).cloned())
    }

    /// The built-in or the TOML file that a string names.
    pub(crate) fn document(&self, reference: &Node, builtins: &Builtins) -> Result<Node> {
        if let Some(builtin) = builtins.named_by(reference) {
            return builtin;
        }
        let path = self
            .file(reference)
            .map_err(|_| reference.error(builtins.not_found(reference.as_str().unwrap_or_default())))?;
        let mut documents = lock(&self.documents);
        if let Some(document) = documents.get(&path) {
            return Ok(document.clone());
        }
        let document = Node::read(&path)?;
        documents.insert(path, document.clone());
        Ok(document)
    }

    /// The sequence of calls in the file that a string names.
    pub(crate) fn sequence(&self, reference: &Node) -> Result<Arc<Program>> {
        let (path, mut sequences) = (self.file(reference)?, lock(&self.sequences));
        if let Some(program) = sequences.get(&path) {
            return Ok(Arc::clone(program));
        }
        let program = Arc::new(read_sequence(&path)?);
        sequences.insert(path, Arc::clone(&program));
        Ok(program)
    }

    /// The existing file that a string names.
    pub(crate) fn file(&self, reference: &Node) -> Result<PathBuf> {
        let path = reference.existing_file()?;
        self.record(&path);
        Ok(path)
    }

    pub(crate) fn record(&self, path: &Path) {
        lock(&self.paths).insert(path.to_owned());
    }

    /// Every file read so far, and its SHA-256.
    pub(crate) fn hashes(&self) -> Result<BTreeMap<PathBuf, String>> {
        let hash =
            |path: &PathBuf| Ok((path.clone(), sha256(path).map_err(|cause| InputError::new(path.display(), cause))?));
        lock(&self.paths).iter().map(hash).collect()
    }
}

/// What notes and tables call a file. They are published, so they do not show its folder.
pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
