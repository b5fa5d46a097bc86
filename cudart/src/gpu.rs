//! One of the program's devices: its connection, and what is loaded there.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, Once};
use std::time::Instant;

use rgpusim_remoting::{
    Answer, Call, Client, Context, Design, Direction, Endpoint, Error, Function, HostRows, Properties, Region, Returns,
    StreamId,
};

use crate::recorder::{Origin, Recorder};
use crate::registry::{Module, Symbol, lock};
use crate::status::{OUT_OF_MEMORY, Outcome, Status, is_sticky, note, require, stop};

/// A request for more than any GPU has is no sign of a server's limit.
const PLAUSIBLE_BYTES: usize = 256 << 30;

pub(crate) struct Gpu {
    /// Among the program's devices.
    pub(crate) number: usize,
    pub(crate) properties: Properties,
    server: Endpoint,
    /// Among its server's.
    ordinal: u8,
    design: Design,
    connection: Mutex<Option<Connection>>,
    /// The error that every call gives until a reset, or zero.
    sticky: AtomicI32,
}

struct Connection {
    client: Client,
    /// By the keys of their modules.
    modules: HashMap<usize, u64>,
    /// By the addresses of their symbols, which are held so that no other gets the address.
    functions: HashMap<usize, (Arc<Symbol>, Function)>,
    variables: HashMap<usize, (Arc<Symbol>, (usize, usize))>,
}

/// A thread's turn on a connection, for one call of the program.
pub(crate) struct Turn<'a> {
    gpu: &'a Gpu,
    connection: &'a mut Connection,
    name: &'static str,
    recorder: Option<&'a Mutex<Recorder>>,
    pub(crate) has_called: bool,
}

impl Gpu {
    pub(crate) fn new(number: usize, server: Endpoint, ordinal: u8, properties: Properties, design: Design) -> Self {
        Self { number, properties, server, ordinal, design, connection: Mutex::default(), sticky: 0.into() }
    }

    pub(crate) fn check(&self) -> Outcome {
        let sticky = self.sticky.load(Ordering::Relaxed);
        require(sticky == 0, sticky)
    }

    /// The first turn connects.
    pub(crate) fn turn<T>(
        &self,
        name: &'static str,
        recorder: Option<&Mutex<Recorder>>,
        act: impl FnOnce(&mut Turn<'_>) -> Outcome<T>,
    ) -> Outcome<T> {
        let mut connection = lock(&self.connection);
        self.check()?;
        let connection = connection.get_or_insert_with(|| self.connect(recorder).unwrap_or_else(|cause| stop(cause)));
        act(&mut Turn { gpu: self, connection, name, recorder, has_called: false })
    }

    fn connect(&self, recorder: Option<&Mutex<Recorder>>) -> rgpusim_remoting::Result<Connection> {
        let start = Instant::now();
        let mut client = self.server.connect_to(self.ordinal, self.number as u8, self.design)?;
        client.start_threads()?;
        if let Some(recorder) = recorder {
            client.profile()?;
            lock(recorder).connected(self.number, &self.properties.description, start.elapsed());
        }
        let (modules, functions, variables) = Default::default();
        Ok(Connection { client, modules, functions, variables })
    }

    pub(crate) fn is_connected(&self) -> bool {
        lock(&self.connection).is_some()
    }

    pub(crate) fn has_loaded(&self, module: &'static Module) -> bool {
        lock(&self.connection).as_ref().is_some_and(|connection| connection.modules.contains_key(&module.key()))
    }

    pub(crate) fn collect_timings(&self, recorder: &Mutex<Recorder>) {
        if let Some(Connection { client, .. }) = &mut *lock(&self.connection) {
            let timings =
                client.timings().unwrap_or_else(|cause| stop(format_args!("this run cannot be recorded: {cause}")));
            lock(recorder).time(self.number, &timings);
        }
    }

    /// The server then frees all that the program has on this GPU.
    pub(crate) fn disconnect(&self) {
        lock(&self.connection).take();
        self.sticky.store(0, Ordering::Relaxed);
    }
}

impl Turn<'_> {
    pub(crate) fn properties(&self) -> &Properties {
        &self.gpu.properties
    }

    fn status(&self, error: Error) -> Status {
        let Error::Device(code, _) = error else { stop(format_args!("{}: {error}", self.name)) };
        if is_sticky(code as Status) {
            self.gpu.sticky.store(code as Status, Ordering::Relaxed);
        }
        code as Status
    }

    /// Does something with the client, and tells the recorder.
    fn issue<T>(&mut self, act: impl FnOnce(&mut Client) -> T, record: impl FnOnce(&mut Recorder, Origin, &T)) -> T {
        let (before, client) = (self.connection.client.issued(), &mut self.connection.client);
        let outcome = act(client);
        let origin =
            Origin { name: self.name, gpu: self.gpu.number, request: (client.issued() > before).then_some(before) };
        if let Some(recorder) = self.recorder {
            record(&mut lock(recorder), origin, &outcome);
        }
        self.has_called = true;
        outcome
    }

    pub(crate) fn ask<T>(&mut self, call: Call, take: fn(Answer) -> rgpusim_remoting::Result<T>) -> Outcome<T> {
        static EXPLAINED: Once = Once::new();
        let answer = self.issue(
            |client| client.call(&call),
            |recorder, origin, answer| recorder.call(origin, &call, answer.as_ref().ok()),
        );
        answer.and_then(take).map_err(|error| match (error, call) {
            (Error::Refused(cause), Call::Allocate(len) | Call::SetLimit(..3, len)) => {
                (len < PLAUSIBLE_BYTES).then(|| EXPLAINED.call_once(|| note(format_args!("{}: {cause}", self.name))));
                OUT_OF_MEMORY
            }
            (error, _) => self.status(error),
        })
    }

    pub(crate) fn tell(&mut self, call: Call) -> Outcome {
        self.ask(call, Ok).map(drop)
    }

    pub(crate) fn copy(
        &mut self,
        direction: Direction,
        host: HostRows,
        device: Region,
        stream: StreamId,
        returns: Returns,
    ) -> Outcome {
        let copied = self.issue(
            |client| client.copy_rows(direction, host, device, stream, returns),
            |recorder, origin, _| {
                recorder.use_host_memory(origin, direction, host.addresses(device), returns == Returns::Done);
                recorder.copy(origin, stream, (direction, device.bytes()), returns == Returns::Done);
            },
        );
        copied.map_err(|error| self.status(error))
    }

    pub(crate) fn round_trip(&mut self) -> Outcome {
        self.connection.client.round_trip().map_err(|error| self.status(error))
    }

    fn module(&mut self, symbol: &Symbol) -> Outcome<u64> {
        if let Some(&loaded) = self.connection.modules.get(&symbol.module.key()) {
            return Ok(loaded);
        }
        let (loaded, _) = self.ask(Call::LoadModule(symbol.module.image.into()), Answer::pair)?;
        self.connection.modules.insert(symbol.module.key(), loaded);
        Ok(loaded)
    }

    pub(crate) fn function(&mut self, symbol: &Arc<Symbol>) -> Outcome<&mut Function> {
        let key = Arc::as_ptr(symbol).addr();
        if !self.connection.functions.contains_key(&key) {
            let call = Call::FindFunction { module: self.module(symbol)?, name: symbol.name.clone() };
            let function = self.ask(call, Answer::function)?;
            self.connection.functions.insert(key, (Arc::clone(symbol), function));
        }
        Ok(&mut self.connection.functions.get_mut(&key).expect("it was just added").1)
    }

    /// Its address and its size.
    pub(crate) fn variable(&mut self, symbol: &Arc<Symbol>) -> Outcome<(usize, usize)> {
        let key = Arc::as_ptr(symbol).addr();
        if !self.connection.variables.contains_key(&key) {
            let call = Call::FindVariable { module: self.module(symbol)?, name: symbol.name.clone() };
            let (address, len) = self.ask(call, Answer::pair)?;
            self.connection.variables.insert(key, (Arc::clone(symbol), (address as usize, len as usize)));
        }
        Ok(self.connection.variables[&key].1)
    }
}
