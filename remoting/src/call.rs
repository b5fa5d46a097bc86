//! The calls that a device takes, apart from copies between it and the host, and their answers.

use serde::{Deserialize, Serialize};

use crate::{Buffer, Error, Event, Kernel, Region, Result, StreamId};

/// What can be waited for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Point {
    /// The end of all work.
    Device,
    /// The end of a stream's work.
    Stream(StreamId),
    /// The last recording of an event.
    Event(Event),
}

/// A launch of a program's kernel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are CUDA's")]
pub struct Launch {
    pub function: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: StreamId,
    /// Each at the offset that [`Function::parameters`] gives.
    pub arguments: Vec<u8>,
}

/// A call, with the meaning that CUDA's driver gives it. Attributes and limits have the driver's numbers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are CUDA's")]
pub enum Call {
    Allocate(usize),
    Free(Buffer),
    Synchronize(Point),
    /// Answers 1 if the point is reached, and 0 if not.
    Query(Point),
    LaunchBuiltin(Kernel),
    Launch(Launch),
    Fill {
        region: Region,
        byte: u8,
        stream: StreamId,
    },
    CopyWithin {
        from: Region,
        to: Region,
        stream: StreamId,
    },
    CreateEvent {
        is_timed: bool,
    },
    DestroyEvent(Event),
    Record(Event, StreamId),
    Elapsed(Event, Event),
    CreateStream {
        is_blocking: bool,
        priority: i32,
    },
    DestroyStream(StreamId),
    WaitForEvent(StreamId, Event),
    /// Answers the least and the greatest priority of a stream.
    Priorities,
    /// Of a fat binary. Answers the module, and the bytes of the device that it takes.
    LoadModule(Vec<u8>),
    UnloadModule(u64),
    FindFunction {
        module: u64,
        name: String,
    },
    /// Answers the address and the size.
    FindVariable {
        module: u64,
        name: String,
    },
    SetFunctionAttribute {
        function: u64,
        attribute: u32,
        value: i32,
    },
    /// Answers the blocks that a multiprocessor holds at once.
    Occupancy {
        function: u64,
        threads: i32,
        shared_bytes: usize,
        flags: u32,
    },
    /// Answers the free bytes and all.
    MemoryInfo,
    Limit(u32),
    SetLimit(u32, usize),
}

impl Call {
    /// The stream to which it adds something.
    pub fn stream(&self) -> Option<StreamId> {
        match *self {
            Self::LaunchBuiltin(_) => Some(StreamId::default()),
            Self::Launch(Launch { stream, .. })
            | Self::Fill { stream, .. }
            | Self::CopyWithin { stream, .. }
            | Self::Record(_, stream)
            | Self::WaitForEvent(stream, _) => Some(stream),
            _ => None,
        }
    }

    /// Whether it takes the device's time.
    pub fn is_work(&self) -> bool {
        self.stream().is_some() && !matches!(self, Self::Record(..) | Self::WaitForEvent(..))
    }

    /// Whether the caller has to wait for the device's answer.
    pub fn has_answer(&self) -> bool {
        self.stream().is_none() && !matches!(self, Self::DestroyEvent(_) | Self::DestroyStream(_))
    }
}

/// A kernel of a loaded module.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// What a launch names.
    pub handle: u64,
    /// The offset and the size of each.
    pub parameters: Vec<(u16, u16)>,
    /// By the driver's numbers. One that it does not know is zero.
    pub attributes: [i32; 16],
}

impl Function {
    /// The attribute that is the bytes of each thread's own memory.
    pub const LOCAL_BYTES: usize = 3;

    /// The length of a launch's arguments.
    pub fn argument_bytes(&self) -> usize {
        self.parameters.iter().map(|&(offset, size)| usize::from(offset) + usize::from(size)).max().unwrap_or(0)
    }
}

/// What a call gives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each call says what its answer means")]
pub enum Answer {
    Done,
    Number(u64),
    Pair(u64, u64),
    Milliseconds(f64),
    Function(Function),
}

pub(crate) fn out_of_turn() -> Error {
    Error::Connection("its reply does not answer the request".into())
}

#[expect(missing_docs, reason = "each takes the answer of its name, and fails on any other")]
impl Answer {
    pub fn number(self) -> Result<u64> {
        if let Self::Number(number) = self { Ok(number) } else { Err(out_of_turn()) }
    }

    pub fn pair(self) -> Result<(u64, u64)> {
        if let Self::Pair(first, second) = self { Ok((first, second)) } else { Err(out_of_turn()) }
    }

    pub fn milliseconds(self) -> Result<f64> {
        if let Self::Milliseconds(time) = self { Ok(time) } else { Err(out_of_turn()) }
    }

    pub fn function(self) -> Result<Function> {
        if let Self::Function(function) = self { Ok(function) } else { Err(out_of_turn()) }
    }
}
