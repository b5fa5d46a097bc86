//! The state of the whole program and of each thread, and what every call goes through.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Instant;
use std::{env, fs, process, thread};

use rgpusim_remoting::program::{MOST_GPUS, Settings};
use rgpusim_remoting::{Answer, Call, Design, Point, StreamId};

use crate::gpu::{Gpu, Turn};
use crate::recorder::Recorder;
use crate::registry::{self, Symbol, lock};
use crate::status::{INVALID_DEVICE, INVALID_HANDLE, NOT_INITIALISED, NOT_READY, Outcome, Status, stop};
use crate::tables::{Allocation, Stream, Tables};

/// CUDA's handles of the default streams.
const LEGACY_STREAM: usize = 1;
const THREAD_STREAM: usize = 2;

static RUNTIME: OnceLock<Runtime> = OnceLock::new();
/// As in CUDA, the child of a fork has no use of its parent's GPUs.
static IS_FORKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    pub(crate) static DEVICE: Cell<usize> = const { Cell::new(0) };
    pub(crate) static LAST_ERROR: Cell<Status> = const { Cell::new(0) };
}

struct Runtime {
    settings: Settings,
    gpus: Vec<Gpu>,
    tables: Mutex<Tables>,
    recorder: Option<Mutex<Recorder>>,
}

impl Runtime {
    #[allow(unsafe_code)]
    fn start() -> Self {
        let settings = env::var(Settings::VARIABLE).ok().and_then(|text| Settings::decode(&text));
        let settings = settings.unwrap_or_else(|| stop("this CUDA runtime works only under `rgpusim exec`"));
        let mut gpus = Vec::new();
        for server in &settings.servers {
            for (ordinal, properties) in (0..=u8::MAX).zip(server.gpus().unwrap_or_else(|cause| stop(cause))) {
                gpus.push(Gpu::new(gpus.len(), server.clone(), ordinal, properties, settings.design));
            }
        }
        if gpus.len() > MOST_GPUS {
            stop(format_args!("the servers have {} GPUs, and a program may have {MOST_GPUS}", gpus.len()));
        }
        extern "C" fn note_fork() {
            IS_FORKED.store(true, Ordering::Relaxed);
        }
        // SAFETY: both functions stay loaded, and take no arguments.
        unsafe { (libc::pthread_atfork(None, None, Some(note_fork)), libc::atexit(write_recording)) };
        let recorder = settings.recordings.as_ref().map(|_| Mutex::default());
        Self { settings, gpus, tables: Mutex::default(), recorder }
    }
}

extern "C" fn write_recording() {
    let Some(Runtime { settings: Settings { recordings: Some(folder), .. }, recorder: Some(recorder), gpus, tables }) =
        RUNTIME.get().filter(|_| !IS_FORKED.load(Ordering::Relaxed))
    else {
        return;
    };
    lock(recorder).end();
    // The connections stay, for the destructors of the program's static objects.
    gpus.iter().for_each(|gpu| gpu.collect_timings(recorder));
    let peak_memory = lock(tables).peak_memory;
    let recording = lock(recorder).finish(peak_memory);
    if !recording.devices.is_empty() {
        fs::write(folder.join(process::id().to_string()), recording.encode())
            .unwrap_or_else(|cause| stop(format_args!("cannot write the recording in {}: {cause}", folder.display())));
    }
}

/// One call of the program.
pub(crate) struct Caller {
    runtime: &'static Runtime,
    name: &'static str,
    /// Whether the program was built with a default stream for each thread.
    has_own_stream: bool,
    has_called: Cell<bool>,
}

/// Makes a call, and keeps its error for `cudaGetLastError`.
pub(crate) fn call(name: &'static str, has_own_stream: bool, body: impl FnOnce(&Caller) -> Outcome) -> Status {
    let runtime = RUNTIME.get_or_init(Runtime::start);
    let caller = Caller { runtime, name, has_own_stream, has_called: false.into() };
    let outcome = if IS_FORKED.load(Ordering::Relaxed) { Err(NOT_INITIALISED) } else { caller.make(body) };
    let status = outcome.err().unwrap_or(0);
    if status != 0 && status != NOT_READY {
        LAST_ERROR.set(status);
    }
    status
}

impl Caller {
    fn make(&self, body: impl FnOnce(&Self) -> Outcome) -> Outcome {
        let recorder = self.runtime.recorder.as_ref();
        let start = recorder.map(|recorder| (lock(recorder).enter(), Instant::now()).1);
        let mut outcome = body(self);
        if !self.has_called.get() {
            recorder
                .zip(start)
                .into_iter()
                .for_each(|(recorder, start)| lock(recorder).local(self.name, start.elapsed()));
            if self.runtime.settings.design == Design::Blocking && self.gpu().check().is_ok() {
                outcome = outcome.and(self.on(DEVICE.get(), |turn| turn.round_trip()));
            }
        }
        recorder.into_iter().for_each(|recorder| lock(recorder).leave());
        outcome
    }

    pub(crate) fn gpus(&self) -> &'static [Gpu] {
        &self.runtime.gpus
    }

    /// The current one.
    pub(crate) fn gpu(&self) -> &'static Gpu {
        &self.gpus()[DEVICE.get()]
    }

    pub(crate) fn numbered(&self, device: i32) -> Outcome<&'static Gpu> {
        usize::try_from(device).ok().and_then(|device| self.gpus().get(device)).ok_or(INVALID_DEVICE)
    }

    /// They must not be held while a turn is taken, which may wait for long.
    pub(crate) fn tables(&self) -> MutexGuard<'static, Tables> {
        lock(&self.runtime.tables)
    }

    pub(crate) fn on<T>(&self, gpu: usize, act: impl FnOnce(&mut Turn<'_>) -> Outcome<T>) -> Outcome<T> {
        self.gpus()[gpu].turn(self.name, self.runtime.recorder.as_ref(), |turn| {
            let outcome = act(turn);
            self.has_called.set(self.has_called.get() || turn.has_called);
            outcome
        })
    }

    pub(crate) fn tell(&self, gpu: usize, call: Call) -> Outcome {
        self.on(gpu, |turn| turn.tell(call))
    }

    /// Asks the current GPU.
    pub(crate) fn ask<T>(&self, call: Call, take: fn(Answer) -> rgpusim_remoting::Result<T>) -> Outcome<T> {
        self.on(DEVICE.get(), |turn| turn.ask(call, take))
    }

    pub(crate) fn synchronize(&self, stream: Stream) -> Outcome {
        self.tell(stream.gpu, Call::Synchronize(Point::Stream(stream.id)))
    }

    /// Of every GPU that the program uses.
    pub(crate) fn synchronize_all(&self) -> Outcome {
        let mut used = self.gpus().iter().filter(|gpu| gpu.is_connected());
        used.try_for_each(|gpu| self.tell(gpu.number, Call::Synchronize(Point::Device)))
    }

    pub(crate) fn reset(&self) -> Outcome {
        // What is on its way still arrives. An error is what a reset is for.
        let _ = self.gpu().is_connected().then(|| self.tell(DEVICE.get(), Call::Synchronize(Point::Device)));
        self.runtime.recorder.iter().for_each(|recorder| self.gpu().collect_timings(recorder));
        self.gpu().disconnect();
        self.tables().forget(DEVICE.get());
        Ok(())
    }

    /// Its address and its size there.
    pub(crate) fn variable(&self, gpu: usize, symbol: &Arc<Symbol>) -> Outcome<(usize, usize)> {
        let (start, len) = self.on(gpu, |turn| turn.variable(symbol))?;
        self.tables().add_memory(start, Allocation { gpu, len, is_variable: true });
        Ok((start, len))
    }

    /// Of all loaded modules. A kernel may have given the program a variable's address.
    pub(crate) fn find_variables(&self) {
        for gpu in self.gpus() {
            let loaded = registry::variables().into_iter().filter(|symbol| gpu.has_loaded(symbol.module));
            loaded.for_each(|symbol| _ = self.variable(gpu.number, &symbol));
        }
    }

    pub(crate) fn create_stream(&self, flags: u32, priority: i32) -> Outcome<Stream> {
        let id = StreamId(self.ask(Call::CreateStream { is_blocking: flags == 0, priority }, Answer::number)?);
        Ok(Stream { gpu: DEVICE.get(), id, flags, priority })
    }

    pub(crate) fn stream(&self, handle: usize) -> Outcome<Stream> {
        if handle == THREAD_STREAM || (handle == 0 && self.has_own_stream) {
            let key = (thread::current().id(), DEVICE.get());
            let known = self.tables().thread_streams.get(&key).copied();
            let stream = known.map_or_else(|| self.create_stream(0, 0), Ok)?;
            self.tables().thread_streams.insert(key, stream);
            Ok(stream)
        } else if handle <= LEGACY_STREAM {
            Ok(Stream { gpu: DEVICE.get(), ..Stream::default() })
        } else {
            self.tables().streams.get(&handle).copied().ok_or(INVALID_HANDLE)
        }
    }
}
